#pragma once

#include "import/tensorflow/translate/translator.h"

namespace berth::tensorflow {

// One node and its inputs, as the function that translates its op sees them. Each accessor throws if there is no such
// input, or if it is of another kind.
class Call {
 public:
  Call(Translator& translator, const Node& node, Items inputs)
      : translator(translator), emitter(translator.emitter()), node(node), inputs_(std::move(inputs)) {}

  size_t size() const { return inputs_.size(); }
  const Items& items() const { return inputs_; }
  // The inputs from `first` on.
  Items ItemsFrom(size_t first) const;
  const Item& item(size_t index) const;
  // As `item`, but a variable of TensorFlow 1 is read.
  Item ValueOf(size_t index) const;

  Tensor operator[](size_t index) const { return AsTensor(ValueOf(index)); }
  Tensors Range(size_t first, size_t end) const;
  const std::string& ResourceName(size_t index) const;
  // Throws unless the strings are constants.
  const std::vector<std::string>& Texts(size_t index) const;
  const std::string& Text(size_t index) const;

  // Makes the model's call fail unless all of `condition` is true.
  void Check(Tensor condition, std::string_view fault) const;
  // Likewise unless every index is at least zero and less than `size`.
  void CheckIndices(Tensor indices, int64_t size) const;
  // Likewise for vectors of indices into the leading dimensions of `dims`.
  void CheckIndexVectors(Tensor indices, const Dims& dims) const;

  Translator& translator;
  Emitter& emitter;
  const Node& node;

 private:
  Items inputs_;
};

// For an attribute or an input that has a value which TensorFlow allows and Berth does not.
Error UnsupportedForm(std::string_view form);

}  // namespace berth::tensorflow
