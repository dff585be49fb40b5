#include "ir/dims.h"

#include <numeric>

#include "base/error.h"

namespace berth {

Dims Sequence(int64_t count, int64_t first) {
  Dims sequence(count);
  std::iota(sequence.begin(), sequence.end(), first);
  return sequence;
}

Dims OtherDimensions(int64_t rank, const Dims& excluded) {
  Dims others;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (!Contains(excluded, dim)) others.push_back(dim);
  }
  return others;
}

Dims Concatenated(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dims Picked(const Dims& values, const Dims& indices) {
  Dims picked;
  for (const int64_t index : indices) picked.push_back(values[index]);
  return picked;
}

Dims BroadcastShape(const Dims& a, const Dims& b) {
  if (a.size() < b.size()) return BroadcastShape(b, a);
  Dims shape = a;
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& size = shape[a.size() - b.size() + i];
    if (size == 1) size = b[i];
    if (b[i] != 1 && b[i] != size) {
      throw InvalidArgument("the shapes {} and {} do not broadcast together", ToString(a), ToString(b));
    }
  }
  return shape;
}

bool Accepts(const Type& declared, const Type& given) {
  const auto fits = [](int64_t wanted, int64_t size) { return wanted == size || wanted == kUnknownDim; };
  return declared.element() == given.element() && std::ranges::equal(declared.dims(), given.dims(), fits);
}

}  // namespace berth
