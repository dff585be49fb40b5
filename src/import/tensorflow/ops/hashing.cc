// Hashing integers into buckets, as Keras's Hashing and HashedCrossing layers do. The first hashes an integer's decimal
// spelling with FarmHash's Fingerprint64, which is computed here without any string being made.
#include <bit>

#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

// The most characters that an i64 takes.
constexpr int64_t kWidth = 20;

constexpr int64_t Bits(uint64_t number) { return std::bit_cast<int64_t>(number); }
constexpr int64_t kPrime0 = Bits(0xC3A5C85C97CB3127);
constexpr int64_t kPrime1 = Bits(0xB492B66FBE98F273);
constexpr int64_t kPrime2 = Bits(0x9AE16A3B2F90404F);
constexpr int64_t kCrossingPrime = Bits(0xC6A4A7935BD1E995);

// All of these are on ui64.
Tensor Xor(Operand a, Operand b) { return Apply(kXor, a, b); }
Tensor Mix(Tensor x) { return Xor(x, Apply(kShiftRightLogical, x, 47)); }
Tensor RotateRight(Tensor x, int by) { return Apply(kShiftRightLogical, x, by) | Apply(kShiftLeft, x, 64 - by); }
Tensor Blend(Tensor a, Tensor b, Tensor factor) { return Mix(Xor(b, Mix(Xor(a, b) * factor)) * factor) * factor; }

// The spellings of a vector of integers.
class Decimals {
 public:
  explicit Decimals(Tensor numbers) : characters_(numbers), length_(numbers) {
    Dims powers(kWidth, 1);
    for (int64_t i = kWidth - 1; i > 0; --i) powers[i - 1] = Bits(10 * static_cast<uint64_t>(powers[i]));
    const Tensor column = ExpandDims(Convert(numbers, kI64), 1);
    const Tensor leading = Bitcast(Abs(column), kU64) / Integers(numbers.emitter(), kU64, powers);
    const Tensor digit_count = Max(Sum(Convert(leading > 0, kI32), {1}, true), 1);
    length_ = digit_count + Convert(column < 0, kI32);
    const Tensor is_digit = Iota(numbers.emitter(), Type(kI32, {1, kWidth}), 1) >= kWidth - digit_count;
    characters_ = Select(is_digit, leading % 10 + int{'0'}, int{'-'});
  }

  // A column of i32.
  Tensor length() const { return length_; }

  // The little-endian number in `size` characters from `start`, as a column.
  Tensor Word(Operand start, int64_t size) const {
    const Tensor places = Iota(length_.emitter(), Type(kI32, {1, size}), 1);
    const Tensor bytes = Gather(characters_, kWidth - length_ + start + places, 1, 1);
    return Reduce(kOr, Apply(kShiftLeft, bytes, Convert(8 * places, kU64)), {1}, true);
  }

 private:
  Tensor characters_;  // Each row ends with one spelling.
  Tensor length_;
};

// There is a formula for each range of lengths.
Tensor Fingerprint(const Decimals& text) {
  const Tensor end = text.length();
  const Tensor length = Convert(end, kU64);
  const Tensor factor = kPrime2 + 2 * length;
  const Tensor first = text.Word(0, 8);
  const Tensor last = text.Word(end - 8, 8);

  const Tensor front = text.Word(0, 1) + 256 * text.Word(end / 2, 1);
  const Tensor up_to_3 = Mix(Xor(front * kPrime2, (length + 4 * text.Word(end - 1, 1)) * kPrime0)) * kPrime2;

  const Tensor up_to_7 = Blend(length + 8 * text.Word(0, 4), text.Word(end - 4, 4), factor);

  const Tensor raised = first + kPrime2;
  const Tensor up_to_16 =
      Blend(RotateRight(last, 37) * factor + raised, (RotateRight(raised, 25) + last) * factor, factor);

  const Tensor head = first * kPrime1;
  const Tensor second = text.Word(8, 8);
  const Tensor tail = last * factor;
  const Tensor longer = Blend(RotateRight(head + second, 43) + RotateRight(tail, 30) + text.Word(end - 16, 8) * kPrime2,
                              head + RotateRight(second + kPrime2, 18) + tail, factor);
  return Select(end <= 3, up_to_3, Select(end <= 7, up_to_7, Select(end <= 16, up_to_16, longer)));
}

Items Spell(const Call& call) {
  const auto* tensor = std::get_if<Tensor>(&call.item(0));
  const bool is_plain =
      tensor != nullptr && IsInteger(tensor->element()) && tensor->element() != kU64 && call.node.Int("width", -1) < 0;
  return {Strings{.spelled = is_plain ? std::optional(*tensor) : std::nullopt}};
}

Tensor Bucket(const Call& call, Tensor hashes) {
  const int64_t count = call.node.Int("num_buckets");
  return Convert(hashes % (count > 0 ? count : INT64_MAX), kI64);
}

Tensor HashSpellings(const Call& call) {
  const auto* strings = std::get_if<Strings>(&call.item(0));
  if (strings == nullptr || !strings->spelled) throw UnsupportedForm("hashing anything but integers");
  return Reshape(Bucket(call, Fingerprint(Decimals(Flatten(*strings->spelled)))), strings->spelled->dims());
}

// Hashes every way to take one integer from the same row of each input, and gives a sparse matrix that has no gaps.
Items Cross(const Call& call) {
  if (call.node.Int("N", 0) != 0 || !call.node.Bool("hashed_output")) throw UnsupportedForm("crossing sparse tensors");
  const int64_t rows = call[0].dim(0);
  Tensor hashes = BroadcastTo(Integer(call.emitter, kU64, call.node.Int("hash_key")), {rows, 1});
  for (const Tensor features : call.Range(0, call.size())) {
    const Tensor next = ExpandDims(Bitcast(RequireRank(features, 2), kU64), 1);
    const Tensor joined = Xor(Xor(ExpandDims(hashes, 2), kCrossingPrime), Mix(next * kCrossingPrime) * kCrossingPrime);
    hashes = Reshape(Mix(Mix(joined * kCrossingPrime) * kCrossingPrime), {rows, joined.dim(1) * joined.dim(2)});
  }
  return {IndexVectors(Iota(call.emitter, Type(kI64, {hashes.count()}), 0), hashes.dims()),
          Flatten(Bucket(call, hashes)), Integers(call.emitter, kI64, hashes.dims())};
}

constexpr OpRow kOps[] = {
    {"AsString", Spell},
    {"SparseCross", Cross, "output_indices output_values output_shape"},
    {"StringToHashBucketFast", HashSpellings},
};

}  // namespace

OpRows HashingOps() { return kOps; }

}  // namespace berth::tensorflow
