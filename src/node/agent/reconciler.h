// Brings what is on the machine into line with what is wanted.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "node/agent/resource.h"
#include "node/host/waiting.h"

namespace berth::node {

// A resource is uncertain from the start of any work on it until that work succeeds, and after a restart. An
// uncertain one is set up again while it is wanted, and torn down when it is not.
enum class State { kAbsent, kUncertain, kReady };

struct ResourceStatus {
  const Resource* resource = nullptr;
  State state = State::kAbsent;
  bool is_wanted = false;
  std::string waiting_for;     // Empty if it is as wanted.
  std::optional<Error> error;  // Of the last attempt.
  int failures = 0;
};

// All of it is used from one thread, which never waits for a resource.
class Reconciler {
 public:
  using Resources = std::vector<std::shared_ptr<Resource>>;
  using Restore = std::function<std::shared_ptr<Resource>(Identity, const Json& record)>;
  // Told after each attempt, and of the progress of long ones.
  using Observer = std::function<void(const ResourceStatus&)>;

  // Whatever has a file in `records` may be on the machine.
  Reconciler(Path records, const Restore& restore, Observer observer);

  static void WriteRecord(const Path& records, const Identity& identity, const Json& record);

  // While some manifests cannot be read, `keeps_restored` protects what they may have been running before a restart.
  void SetWanted(const Resources& wanted, bool keeps_restored = false);
  // Takes in finished work and starts what can start. Call it again when `descriptor` is readable, or at the result.
  Deadline Step();
  int descriptor() const;

  // Ends the back-off of those that failed with this code, or with any.
  void RetryNow(std::optional<ErrorCode> code);
  // Makes uncertain those that are no longer as they were set up.
  void Verify();

  bool is_empty() const { return entries_.empty(); }
  bool is_working() const;
  std::vector<ResourceStatus> Statuses() const;

 private:
  struct Operation;
  struct Entry {
    std::shared_ptr<Resource> wanted;
    std::shared_ptr<Resource> present;  // Null while it is absent.
    bool is_restored = false;           // `present` came from a record, so it can only be torn down.
    bool is_ready = false;
    std::shared_ptr<Operation> operation;
    std::optional<Error> error;
    int failures = 0;
    Clock::time_point retry_time;
  };

  bool MustGo(const Entry& entry) const;
  // The key of a resource that it must wait for. Empty if there is none.
  std::string Blocker(const std::string& key, const Entry& entry) const;
  void SetPresent(Entry& entry, std::shared_ptr<Resource> present);
  void Start(Entry& entry);
  Deadline Follow(const std::string& key, Entry& entry);
  ResourceStatus StatusOf(const std::string& key, const Entry& entry) const;

  Path records_;
  Observer observer_;
  std::shared_ptr<const Descriptor> wake_;
  std::map<std::string, Entry> entries_;
  std::multimap<std::string, std::string> users_;  // For each key, those that are present and need it.
  bool keeps_restored_ = false;
};

}  // namespace berth::node
