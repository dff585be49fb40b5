// Counter-based random numbers: Threefry and Philox, from Salmon et al. (2011). Which counter gives which element is as
// on XLA, so that a key gives the same bits there and here.
#include <array>
#include <numbers>

#include "base/error.h"
#include "base/math.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;

Expr Low(Expr x) { return x.Convert(kU32); }
Expr High(Expr x) { return (x >> 32).Convert(kU32); }
Expr Join(Expr low, Expr high) { return low.Convert(kU64) | (high.Convert(kU64) << 32); }

// Threefry-2x32 with 20 rounds.
std::array<Expr, 2> Threefry(Expr key, Expr counter) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  const std::array keys = {Low(key), High(key), Low(key) ^ High(key) ^ 0x1BD11BDA};
  Expr a = Low(counter) + keys[0];
  Expr b = High(counter) + keys[1];
  for (int block = 1; block <= 5; ++block) {
    for (const int rotation : kRotations[(block - 1) % 2]) {
      a = a + b;
      b = a ^ Apply(kRotateLeft, b, rotation);
    }
    a = a + keys[block % 3];
    b = b + (keys[(block + 1) % 3] + block);
  }
  return {a, b};
}

// Philox-4x32 with 10 rounds.
std::array<Expr, 4> Philox(Expr key, Expr counter_low, Expr counter_high) {
  std::array words = {Low(counter_low), High(counter_low), Low(counter_high), High(counter_high)};
  Expr first_key = Low(key);
  Expr second_key = High(key);
  for (int round = 0; round < 10; ++round) {
    const Expr first = words[0].Convert(kU64) * 0xD2511F53;
    const Expr second = words[2].Convert(kU64) * 0xCD9E8D57;
    words = {High(second) ^ words[1] ^ first_key, Low(second), High(first) ^ words[3] ^ second_key, Low(first)};
    first_key = first_key + 0x9E3779B9;
    second_key = second_key + 0xBB67AE85;
  }
  return words;
}

// `start`, `start` + 1 and so on, in row-major order.
Expr Counters(Expr start, const Dims& dims) {
  Builder& builder = start.builder();
  return start + builder.Reshape(builder.Iota(kU64, {Product(dims)}, 0), dims);
}

// Takes an element from each part in turn along `axis`, and keeps the first `size`.
Value* Interleave(Builder& builder, Values parts, int64_t axis, int64_t size) {
  Dims dims = parts[0]->type.dims();
  Dims with_turn = dims;
  with_turn.insert(with_turn.begin() + axis + 1, 1);
  for (Value*& part : parts) part = builder.Reshape(part, with_turn);
  dims[axis] *= std::ssize(parts);
  return builder.Slice(builder.Reshape(builder.Concatenate(parts, axis + 1), dims), axis, 0, size);
}

// The words of a generator's state, all ui64: the key, and then the counter from its low word up.
using State = std::vector<Expr>;

// Both generators give ui64 or ui32, and advance the state's counter.
Value* ThreefryBits(State& state, const Dims& shape, bool is_64_bits) {
  Builder& builder = state[0].builder();
  Dims dims = shape.empty() ? Dims{1} : shape;
  // A counter gives two 32-bit words, which go side by side along the first even dimension, or else the longest.
  auto* paired = std::ranges::find_if(dims, [](int64_t size) { return size % 2 == 0; });
  if (paired == dims.end()) paired = std::ranges::max_element(dims);
  const int64_t paired_size = *paired;
  if (!is_64_bits) *paired = CeilDiv(paired_size, 2);

  const auto [low, high] = Threefry(state[0], Counters(state[1], dims));
  state[1] = state[1] + Product(dims);
  Value* bits = is_64_bits ? Join(low, high) : Interleave(builder, {low, high}, paired - dims.begin(), paired_size);
  return builder.Reshape(bits, shape);
}

Value* PhiloxBits(State& state, const Dims& shape, bool is_64_bits) {
  Builder& builder = state[0].builder();
  const int64_t count = CeilDiv(Product(shape), is_64_bits ? 2 : 4);
  // In a state of two words, the key doubles as the counter's high word.
  const Expr start = state[1];
  const Expr start_high = state[state.size() > 2 ? 2 : 0];
  const auto high_word = [&](Expr low) { return start_high + (low < start).Convert(kU64); };

  const Expr counters = Counters(start, {count});
  const auto [a, b, c, d] = Philox(state[0], counters, high_word(counters));
  state[1] = start + count;
  if (state.size() > 2) state[2] = high_word(state[1]);
  const Values parts = is_64_bits ? Values{Join(a, b), Join(c, d)} : Values{a, b, c, d};
  return builder.Reshape(Interleave(builder, parts, 0, Product(shape)), shape);
}

// From 0 up to, but without, 1, with as many random bits as an f64 holds.
Expr UnitInterval(Expr bits) { return (bits >> 11).Convert(kF64) * 0x1p-53; }

Expr UniformFloats(Expr bits, Expr low, Expr high) {
  const Expr span = high.Convert(kF64) - low.Convert(kF64);
  const Expr value = (low.Convert(kF64) + UnitInterval(bits) * span).Convert(low.element());
  // Rounding may reach the end that the interval leaves out.
  return Select(value < high, value, low);
}

Expr UniformIntegers(Expr bits, Expr low, Expr high) {
  return (low.Convert(kU64) + bits % (high.Convert(kU64) - low.Convert(kU64))).Convert(low.element());
}

// The Box-Muller transform.
Expr Normal(Expr first_bits, Expr second_bits, Expr mean, Expr deviation) {
  const Expr radius = (-2 * (1 - UnitInterval(first_bits)).Apply(kLog)).Apply(kSqrt);
  const Expr angle = UnitInterval(second_bits) * (2 * std::numbers::pi);
  return (mean.Convert(kF64) + deviation.Convert(kF64) * radius * angle.Apply(kCosine)).Convert(mean.element());
}

}  // namespace

Values LowerRngBitGenerator(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Type& state_type = operands[0]->type;
  const Type& type = op.results[1]->type;
  if (!type.is_static()) throw InvalidArgument("the output must have a known shape, got {}", type);
  if (state_type.byte_size() < 16 || BitWidth(state_type.element()) < 8 || BitWidth(type.element()) == 6) {
    throw Unimplemented("cannot generate {} from the state {}", type, state_type);
  }

  // A state of narrower integers is packed into 64-bit words, and unpacked again afterwards.
  const int64_t word_count = state_type.byte_size() / 8;
  const int64_t per_word = 64 / BitWidth(state_type.element());
  const Type packed(kU64, {word_count});
  const Type unpacked = per_word == 1 ? state_type : state_type.WithDims({word_count, per_word});
  Value* words = lowering.LowerStandIn(kBitcastConvert, {builder.Reshape(operands[0], unpacked.dims())}, {packed})[0];
  State state;
  for (int64_t i = 0; i < word_count; ++i) state.emplace_back(builder, builder.View(words, {}, {i, {}}));

  const int width = BitWidth(type.element());
  const auto generate = op.attributes.String("rng_algorithm") == "THREE_FRY" ? ThreefryBits : PhiloxBits;
  const Expr bits = lowering.Wrap(generate(state, type.dims(), width == 64));

  Values next_words;
  for (const Expr& word : state) next_words.push_back(builder.Reshape(word, {1}));
  Value* next = lowering.LowerStandIn(kBitcastConvert, {builder.Concatenate(next_words, 0)}, {unpacked})[0];
  return {builder.Reshape(next, state_type.dims()), bits.Convert(UnsignedType(width)).Bitcast(type.element())};
}

// The core's rng takes nothing, and gives a ui64 that it has not given before: the key for this draw.
Values LowerRng(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Type key_type(kU64, {});
  const Expr key = lowering.Wrap(builder.Emit(kRng, {}, {&key_type, 1})[0]);
  const Type type(op.type().element(), KnownInts(operands[2]));
  if (!type.is_static()) throw InvalidArgument("{} is not a shape", ToString(type.dims()));
  State state = {key, key.Like(0)};
  const auto draw = [&] { return lowering.Wrap(ThreefryBits(state, type.dims(), true)); };

  const Expr a = lowering.Wrap(operands[0]);
  const Expr b = lowering.Wrap(operands[1]);
  const Expr bits = draw();
  if (op.attributes.String("rng_distribution") == "NORMAL") return {Normal(bits, draw(), a, b)};
  return {IsFloat(type.element()) ? UniformFloats(bits, a, b) : UniformIntegers(bits, a, b)};
}

}  // namespace berth
