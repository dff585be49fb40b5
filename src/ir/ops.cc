#include "ir/ops.h"

#include <absl/container/flat_hash_map.h>

#include <iterator>

namespace berth {
namespace {

constexpr int kAny = OpInfo::kAny;

constexpr OpInfo kOps[] = {
#define BERTH_OP(enumerator, ...) {__VA_ARGS__},
#include "ir/ops.def"
#undef BERTH_OP
};

}  // namespace

const OpInfo& Info(OpKind kind) { return kOps[static_cast<int>(kind)]; }

std::optional<OpKind> OpKindNamed(std::string_view name) {
  static const auto kinds = [] {
    absl::flat_hash_map<std::string_view, OpKind> by_name;
    for (size_t i = 0; i < std::size(kOps); ++i) by_name.emplace(kOps[i].name, static_cast<OpKind>(i));
    return by_name;
  }();
  const auto found = kinds.find(name);
  return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

std::string_view ShortName(OpKind kind) {
  const std::string_view name = Info(kind).name;
  return name.substr(name.find('.') + 1);
}

}  // namespace berth
