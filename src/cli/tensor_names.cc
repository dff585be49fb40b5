#include "cli/tensor_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.h"

namespace berth::cli {
namespace {

using Path = std::vector<std::string>;

Path SplitPath(const std::string& name) { return absl::StrSplit(name, absl::ByAnyChar("[]'\"./"), absl::SkipEmpty()); }
std::string JoinPath(std::span<const std::string> path) { return fmt::format("{}", fmt::join(path, ".")); }
std::string PositionalName(size_t index) { return fmt::format("arr_{}", index); }
bool IsNumber(const std::string& text) { return std::ranges::all_of(text, absl::ascii_isdigit); }

// JAX describes a result as "result", "result[1]" or "result['logits']". Only the last has a name from the user.
std::optional<std::string> ResultPath(const Function& function, size_t index) {
  constexpr std::string_view kAttribute = "jax.result_info";
  if (index >= function.result_attributes.size()) return std::nullopt;
  const Attributes& attributes = function.result_attributes[index];
  if (attributes.Find(kAttribute) == nullptr) return std::nullopt;
  const std::string& description = attributes.String(kAttribute);
  Path path = SplitPath(description);
  if (description.starts_with("result") && path.front() == "result") path.erase(path.begin());
  if (std::ranges::all_of(path, IsNumber)) return std::nullopt;
  return JoinPath(path);
}

}  // namespace

std::string ArgumentName(const Function& function, size_t index) {
  const bool has_name = index < function.argument_names.size() && !function.argument_names[index].empty();
  return has_name ? function.argument_names[index] : PositionalName(index);
}

std::vector<std::string> ResultNames(const Function& function) {
  std::vector<std::string> names;
  std::map<std::string, int> uses;
  size_t position = 0;  // Tokens are not written, so they take no number.
  for (size_t i = 0; i < function.body.results.size(); ++i) {
    const bool is_token = function.body.results[i]->type.kind() == Type::Kind::kToken;
    std::string name = is_token ? "token" : ResultPath(function, i).value_or(PositionalName(position));
    if (const int earlier_uses = uses[name]++; earlier_uses > 0) name += fmt::format("#{}", earlier_uses);
    names.push_back(name);
    if (!is_token) ++position;
  }
  return names;
}

ArgumentFinder::ArgumentFinder(const Function& function) : function_(&function) {
  size_t position = 0;
  for (size_t i = 0; i < function.body.arguments.size(); ++i) {
    if (function.body.arguments[i]->type.kind() == Type::Kind::kToken) continue;
    by_position_.emplace(PositionalName(position++), i);
    if (i >= function.argument_names.size() || function.argument_names[i].empty()) continue;
    const Path path = SplitPath(function.argument_names[i]);
    exact_.emplace(function.argument_names[i], i);
    by_path_.emplace(JoinPath(path), i);
    if (path.size() > 1) by_path_without_root_.emplace(JoinPath(std::span(path).subspan(1)), i);
  }
}

std::optional<size_t> ArgumentFinder::Find(const std::string& name) const {
  const std::string path = JoinPath(SplitPath(name));
  for (const Index* index : {&exact_, &by_path_, &by_position_, &by_path_without_root_}) {
    const auto [first, end] = index->equal_range(index == &exact_ ? name : path);
    if (first == end) continue;
    if (const auto second = std::next(first); second != end) {
      throw InvalidArgument("the name \"{}\" fits both {} and {}", name, ArgumentName(*function_, first->second),
                            ArgumentName(*function_, second->second))
          .WithAdvice("Save the tensor under the whole name that `berth inspect` shows.");
    }
    return first->second;
  }
  return std::nullopt;
}

}  // namespace berth::cli
