#include "api/eager/op_cache.h"

#include <algorithm>
#include <cstring>

#include "api/eager/op_module.h"
#include "base/math.h"
#include "compile/lower/lower.h"
#include "ir/printer.h"

namespace berth {
namespace {

// An op and the types of its operands. Making one rarely allocates.
class Key {
 public:
  Key(std::span<const int64_t> op_key, std::span<const Buffer> operands) {
    for (const int64_t word : op_key) words_.push_back(word);
    for (const Buffer& operand : operands) {
      words_.push_back(operand.type.rank() * kElementTypeCount + static_cast<int>(operand.type.element()));
      for (const int64_t size : operand.type.dims()) words_.push_back(size);
    }
  }

  absl::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(int64_t)};
  }

 private:
  absl::InlinedVector<int64_t, 64> words_;
};

std::vector<Type> TypesOf(std::span<const Buffer> buffers) {
  std::vector<Type> types;
  for (const Buffer& buffer : buffers) types.push_back(buffer.type);
  return types;
}

}  // namespace

EagerOp::EagerOp(std::string name, Attributes attributes) : name_(std::move(name)), attributes_(std::move(attributes)) {
  const std::string text = attributes_.entries().empty() ? name_ : name_ + AttributeToString(attributes_);
  key_.resize(1 + CeilDiv(std::ssize(text), sizeof(int64_t)));
  key_[0] = std::ssize(text);
  std::memcpy(&key_[1], text.data(), text.size());
}

OpCache::Entry* OpCache::Touch(absl::string_view key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = ++clock_;
  return &found->second;
}

OpCache::Entry& OpCache::Add(absl::string_view key) {
  if (Entry* entry = Touch(key)) return *entry;
  // Searching takes less time than the compilation that came before it, and keeps hits free of list upkeep.
  if (entries_.size() >= capacity_) {
    entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.last_use; }));
  }
  return entries_[key] = {.last_use = ++clock_};
}

// Compiling must not hold up other threads, so two may compile the same op at once.
std::shared_ptr<const Executable> OpCache::Compiled(const EagerOp& op, std::span<const Buffer> operands) {
  const Key key(op.key_, operands);
  std::unique_lock lock(mutex_);
  if (const Entry* entry = Touch(key.bytes()); entry != nullptr && entry->executable) return entry->executable;

  lock.unlock();
  auto executable =
      std::make_shared<const Executable>(EagerModule(op.name_, op.attributes_, TypesOf(operands)), device_);
  lock.lock();
  Entry& entry = Add(key.bytes());
  entry.result_types = executable->result_types();
  entry.executable = executable;
  return executable;
}

std::vector<Type> OpCache::ResultTypes(const EagerOp& op, std::span<const Buffer> operands) {
  const Key key(op.key_, operands);
  std::unique_lock lock(mutex_);
  if (const Entry* entry = Touch(key.bytes())) return entry->result_types;

  lock.unlock();
  const Function lowered = Lower(EagerModule(op.name_, op.attributes_, TypesOf(operands)), device_.target(), {});
  lock.lock();
  return Add(key.bytes()).result_types = TypesOf(lowered.body.results);
}

}  // namespace berth
