#include "import/tensorflow/ops/call.h"

namespace berth::tensorflow {

const Item& Call::item(size_t index) const {
  if (index >= size()) throw InvalidArgument("an input is missing").WithAdvice("Export the model again.");
  return inputs_[index];
}

Items Call::ItemsFrom(size_t first) const {
  Items items;
  for (size_t i = first; i < size(); ++i) items.push_back(ValueOf(i));
  return items;
}

Item Call::ValueOf(size_t index) const {
  const auto* resource = std::get_if<Resource>(&item(index));
  return resource != nullptr && resource->is_reference ? translator.Read(resource->name) : item(index);
}

Tensors Call::Range(size_t first, size_t end) const {
  Tensors tensors;
  for (size_t i = first; i < end; ++i) tensors.push_back((*this)[i]);
  return tensors;
}

const std::string& Call::ResourceName(size_t index) const {
  const auto* resource = std::get_if<Resource>(&item(index));
  if (resource == nullptr) throw InvalidArgument("input {} must be a resource", index);
  return resource->name;
}

const std::vector<std::string>& Call::Texts(size_t index) const {
  const auto* strings = std::get_if<Strings>(&item(index));
  if (strings == nullptr || !strings->values) throw UnsupportedForm("a string that is not a constant");
  return *strings->values;
}

const std::string& Call::Text(size_t index) const {
  if (Texts(index).size() != 1) throw InvalidArgument("input {} must be one string", index);
  return Texts(index).front();
}

void Call::Check(Tensor condition, std::string_view fault) const {
  translator.Check(condition, InvalidArgument("{}", fault).WithAdvice("Check the values of the model's inputs."));
}

void Call::CheckIndices(Tensor indices, int64_t size) const {
  if (BitWidth(indices.element()) < 32 || size > INT32_MAX) indices = Convert(indices, ElementType::kI64);
  Check((indices >= 0) & (indices < size), fmt::format("an index is not in [0, {})", size));
}

void Call::CheckIndexVectors(Tensor indices, const Dims& dims) const {
  const Dims sizes(dims.begin(), dims.begin() + std::min(indices.dim(-1), std::ssize(dims)));
  const Tensor wide = Convert(indices, ElementType::kI64);
  Check((wide >= 0) & (wide < Integers(emitter, ElementType::kI64, sizes)),
        fmt::format("an index lies outside the shape {}", ToString(dims)));
}

Error UnsupportedForm(std::string_view form) {
  return Unimplemented("{} is not supported", form).WithAdvice("Export the model with this op in another form.");
}

}  // namespace berth::tensorflow
