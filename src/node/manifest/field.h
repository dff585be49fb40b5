// YAML documents that remember which of their fields were read, so that none is ever ignored.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "node/host/descriptor.h"

namespace berth::node {

// A place in a document, where there may be nothing. A null counts as nothing. Every error says where it is.
class Field {
 public:
  // The documents of a YAML or JSON file, with anchors and merge keys expanded.
  static std::vector<Field> ReadFile(const Path& path);
  static std::vector<Field> Parse(const std::string& text, const Path& path);

  explicit operator bool() const;
  Field operator[](const std::string& key) const;
  // Empty if there is nothing.
  std::vector<Field> Items() const;
  std::vector<std::pair<std::string, Field>> Entries() const;
  Strings Texts() const;
  std::map<std::string, std::string> TextMap() const;

  // Those without a fallback throw if there is nothing.
  std::string Text() const;
  std::string TextOr(const std::string& fallback) const { return *this ? Text() : fallback; }
  // The first choice is the fallback.
  std::string OneOf(std::initializer_list<std::string_view> choices) const;
  bool FlagOr(bool fallback) const;
  std::optional<int64_t> Integer(int64_t least, int64_t most) const;
  // "500m" or "1.5Gi", times `scale` and rounded up. Zero if there is nothing.
  int64_t Quantity(int64_t scale = 1) const;
  // Absolute. A relative one is taken from the file's folder.
  Path ResolvePath(const std::string& text) const;

  // Marks all below as read. For what describes and does not instruct.
  void Skip() const;
  // Throws for the first field below that was not read.
  void RefuseUnread() const;

  // Runs `check`, and puts this place in front of its error.
  template <typename Function>
  auto Within(const Function& check) const {
    try {
      return check();
    } catch (const Error& error) {
      throw Locate(error);
    }
  }
  Error Locate(const Error& error) const;
  // "pod.yaml:12: spec.volumes[0]".
  std::string Where() const;
  // The same for documents that differ only in layout and comments.
  std::string Canonical() const;

  struct Node;

 private:
  Field(std::shared_ptr<Node> node, std::shared_ptr<const Path> file, std::string trail, int line);
  Field Child(const std::shared_ptr<Node>& node, std::string trail) const;

  std::shared_ptr<Node> node_;
  std::shared_ptr<const Path> file_;
  std::string trail_;
  int line_;
};

}  // namespace berth::node
