#include "cli/tensor_names.h"

#include "api/session/name_path.h"

namespace berth::cli {

ArgumentFinder::ArgumentFinder(const Signature& signature) : signature_(&signature) {
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const NamePath path = SplitPath(signature.inputs[i].name);
    exact_.emplace(signature.inputs[i].name, i);
    by_path_.emplace(JoinPath(path), i);
    by_position_.emplace(PositionalName(i), i);
    if (path.size() > 1) by_path_without_root_.emplace(JoinPath(std::span(path).subspan(1)), i);
  }
}

std::optional<size_t> ArgumentFinder::Find(const std::string& name) const {
  const std::string path = JoinPath(SplitPath(name));
  for (const Index* index : {&exact_, &by_path_, &by_position_, &by_path_without_root_}) {
    const auto [first, end] = index->equal_range(index == &exact_ ? name : path);
    if (first == end) continue;
    if (const auto second = std::next(first); second != end) {
      throw InvalidArgument("the name \"{}\" fits both {} and {}", name, signature_->inputs[first->second].name,
                            signature_->inputs[second->second].name)
          .WithAdvice("Save the tensor under the whole name that `berth inspect` shows.");
    }
    return first->second;
  }
  return std::nullopt;
}

}  // namespace berth::cli
