// What the reconciler sets up and tears down.
#pragma once

#include <string>

#include "node/host/files.h"
#include "node/volumes/filesystem.h"

namespace berth::node {

struct Identity {
  std::string kind;     // "volume", "mount", "allocation" or "pod".
  std::string name;     // Unique in its kind.
  std::string version;  // One that is present is torn down before another version is set up.
  Strings needs;        // The keys of those that are set up before it and torn down after it.

  std::string key() const { return kind + " " + name; }
};

// SetUp and TearDown run on a thread of their own, never together. Each looks at the machine and does what is missing,
// so either can follow a call of either that failed, or was killed, at any point.
//
// An error's code says what might help. kNotFound: a device appears. kResourceExhausted: another holder lets go.
// kSystem: trying again. Any other: a person.
class Resource {
 public:
  explicit Resource(Identity identity) : identity_(std::move(identity)) {}
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;

  const Identity& identity() const { return identity_; }

  virtual void SetUp(const Progress& progress) = 0;
  virtual void TearDown() = 0;

  // These are called on the agent's own thread, so they must not wait for a device.

  // All that TearDown needs, which is stored before SetUp starts. It has no secrets.
  virtual Json Record() const = 0;
  // What has gone wrong since SetUp succeeded. Empty if nothing has.
  virtual std::string Fault() const { return ""; }
  // When this changes within one version, SetUp is called again.
  virtual std::string Revision() const { return ""; }
  // For `berth status`.
  virtual Json Details() const { return Json::object(); }

 private:
  Identity identity_;
};

}  // namespace berth::node
