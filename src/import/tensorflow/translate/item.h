// What flows along a graph's edges. Only tensors exist when the program runs; the rest is resolved in translation.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "import/tensorflow/files/tensor_proto.h"
#include "import/tensorflow/translate/tensor.h"

namespace berth::tensorflow {

// No value: an element of a list that was never set, or what comes down the branch of a Switch that is not taken.
struct Absent {};

// Tags, keys and messages. There are no values for a string that only the running program could compute.
struct Strings {
  Dims dims;
  std::optional<std::vector<std::string>> values;
  std::optional<Tensor> spelled;  // The integers that they are the decimal spellings of, if that is what they are.
};

// A variable, a table or a summary writer.
struct Resource {
  std::string name;
  // A variable of TensorFlow 1, which any op that wants a tensor reads.
  bool is_reference = false;

  bool operator==(const Resource&) const = default;
};

class List;
struct Optional;

using Item =
    std::variant<Absent, Tensor, Strings, Resource, std::shared_ptr<const List>, std::shared_ptr<const Optional>>;
using Items = std::vector<Item>;

// What the gradient of a conditional keeps from the branch that was taken. Without a value it has no items.
struct Optional {
  Items items;
};

inline bool IsAbsent(const Item& item) { return std::holds_alternative<Absent>(item); }
inline Items ToItems(const Tensors& tensors) { return {tensors.begin(), tensors.end()}; }

// Each throws if the item is of another kind.
Tensor AsTensor(const Item& item);
const List& AsList(const Item& item);

// Whether the two are sure to hold equal values.
bool IsSame(const Item& a, const Item& b);

}  // namespace berth::tensorflow
