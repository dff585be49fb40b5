// Random numbers. Stateless ops draw from Philox as TensorFlow's CPU kernels do, and give the same numbers. The others
// take a fresh key in every call, whatever their seeds.
#include <cmath>
#include <numbers>

#include "base/math.h"
#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

constexpr int64_t kPhilox = 1;
constexpr int64_t kAnyAlgorithm = 3;

// A generator is three ui64: the key, and the counter from its low word up.
Tensor Bits(Tensor generator, ElementType element, int64_t count) {
  return generator.emitter().Emit(kRngBitGenerator, {generator}, std::vector{generator.type(), Type(element, {count})},
                                  {{"rng_algorithm", std::string("PHILOX")}})[1];
}

// The two seeds are scrambled by one draw, for which they are the counter.
Tensor SeededGenerator(Tensor seeds) {
  constexpr int64_t kScramblingKey = 0x02461E29'3EC8F720;
  Emitter& emitter = seeds.emitter();
  const Tensor counter = Bitcast(Convert(RequireDims(seeds, {2}), kI64), kU64);
  const Tensor mixed = Bits(Concatenate({Integers(emitter, kU64, {kScramblingKey}), counter}, 0), kU64, 2);
  return Concatenate({Slice(mixed, 0, 0, 1), Integers(emitter, kU64, {0}), Slice(mixed, 0, 1, 1)}, 0);
}

void RequirePhilox(Tensor algorithm) {
  if (!IsConstant(algorithm) || (KnownInt(algorithm) != kPhilox && KnownInt(algorithm) != kAnyAlgorithm)) {
    throw UnsupportedForm("a generator other than Philox");
  }
}

// What the three generations of an op differ in.
struct Draw {
  Tensor generator;
  size_t next_input;  // The first after those that give the generator.
};

Draw DrawOf(const Call& call, size_t first_input = 1) {
  if (!call.node.op.starts_with("Stateless")) {
    const Tensor bound = Integer(call.emitter, kI64, INT64_MAX);
    const Tensor seeds = call.emitter.EmitOne(kRng, {FullLike(bound, 0), bound, Integers(call.emitter, kI64, {3})},
                                              Type(kI64, {3}), {{"rng_distribution", std::string("UNIFORM")}});
    return {Bitcast(seeds, kU64), first_input};
  }
  if (!call.node.op.ends_with("V2")) return {SeededGenerator(call[first_input]), first_input + 1};
  RequirePhilox(call[first_input + 2]);
  return {Concatenate({RequireDims(call[first_input], {1}), Slice(call[first_input + 1], 0, 0, 2)}, 0),
          first_input + 3};
}

// From 0 up to, but without, 1: the low bits are the fraction of a number between 1 and 2.
Tensor UnitInterval(Tensor generator, ElementType element, int64_t count) {
  const ElementType bits_type = UnsignedType(BitWidth(element));
  Tensor bits = Bits(generator, element == kF64 ? kU64 : kU32, count);
  if (element == kF64) bits = Apply(kShiftLeft, bits, 32) | Apply(kShiftRightLogical, bits, 32);
  const auto one = static_cast<int64_t>(Scalar::FromDouble(element, 1).bits());
  const int64_t fraction_mask = (one & -one) - 1;
  return Bitcast((Convert(bits, bits_type) & fraction_mask) | one, element) - 1;
}

// The Box-Muller transform, which makes two from two.
Tensor StandardNormal(Tensor generator, ElementType element, int64_t count) {
  const int64_t pair_count = CeilDiv(count, 2);
  const Tensor pairs = Reshape(UnitInterval(generator, element == kF64 ? kF64 : kF32, 2 * pair_count), {pair_count, 2});
  const Tensor radius = Sqrt(-2 * Log(Max(At(pairs, 1, 0), 1e-7)));
  const Tensor angle = At(pairs, 1, 1) * (2 * std::numbers::pi);
  const Tensor both = Stack({Apply(kSine, angle) * radius, Apply(kCosine, angle) * radius}, 1);
  return Convert(Slice(Flatten(both), 0, 0, count), element);
}

// Within two deviations.
Tensor TruncatedNormal(Tensor generator, ElementType element, int64_t count) {
  const Tensor centred = 2 * UnitInterval(generator, element == kF64 ? kF64 : kF32, count) - 1;
  return Convert(ApplyChlo("erf_inv", {centred * std::erf(std::numbers::sqrt2)}) * std::numbers::sqrt2, element);
}

template <Tensor (*kDistribution)(Tensor, ElementType, int64_t)>
Tensor RandomFloats(const Call& call) {
  const Type type(call.node.Element("dtype", kF32), KnownShape(call[0]));
  if (!IsFloat(type.element())) throw InvalidArgument("expected a type of float, got {}", type.element());
  return Reshape(kDistribution(DrawOf(call).generator, type.element(), type.element_count()), type.dims());
}

Tensor RandomIntegers(const Call& call) {
  const Dims dims = KnownShape(call[0]);
  const auto [generator, next] = DrawOf(call);
  const bool has_range = next < call.size();
  const ElementType element = has_range ? call[next].element() : call.node.Element("dtype", kU64);
  const ElementType bits_type = BitWidth(element) == 64 ? kU64 : kU32;
  const Tensor bits = Reshape(Bits(generator, bits_type, Type(element, dims).element_count()), dims);
  if (!has_range) return Convert(bits, element);
  if (bits.count() > 0) call.Check(call[next] < call[next + 1], "the range of random integers is empty");
  return call[next] + Convert(bits % Convert(call[next + 1] - call[next], bits_type), element);
}

// Each sample is the first class at which the running total of the weights passes a uniform number.
Tensor Multinomial(const Call& call) {
  const Tensor logits = Convert(RequireRank(call[0], 2), kF64);
  const Dims dims = {logits.dim(0), KnownShape(call[1]).at(0)};
  const Tensor finite = Select(Apply(kIsFinite, logits), logits, -HUGE_VAL);
  const Tensor totals = RunningTotal(kAdd, Exp(finite - Reduce(kMaximum, finite, {1}, true)), 1);
  const Tensor uniform = Reshape(UnitInterval(DrawOf(call, 2).generator, kF64, Product(dims)), dims);
  const Tensor classes = SearchSorted(totals, uniform * Slice(totals, 1, totals.dim(1) - 1, 1), true);
  return Convert(classes, call.node.Element("output_dtype", kI64));
}

Tensor Shuffle(const Call& call) {
  const Tensor x = call[0];
  return x.rank() == 0 ? x : Gather(x, SortWithPositions(Bits(DrawOf(call).generator, kU64, x.dim(0)))[1], 0);
}

Items KeyAndCounter(const Call& call) {
  const Tensor generator = SeededGenerator(call[0]);
  return {Slice(generator, 0, 0, 1), Slice(generator, 0, 1, 2), Integer(call.emitter, kI32, kPhilox)};
}

// A tf.random.Generator's variable holds the counter and then the key. Each number drawn takes 256 steps.
Tensor ReadAndSkip(const Call& call) {
  RequirePhilox(call[1]);
  const Tensor state = RequireDims(AsTensor(call.translator.Read(call.ResourceName(0))), {3});
  const Tensor words = Bitcast(state, kU64);
  const Tensor low = At(words, 0, 0) + Convert(call[2], kU64) * 256;
  const Tensor high = At(words, 0, 1) + Convert(low < At(words, 0, 0), kU64);
  call.translator.Write(call.ResourceName(0), Bitcast(Stack({low, high, At(words, 0, 2)}, 0), state.element()));
  return state;
}

// clang-format off
constexpr OpRow kOps[] = {
    {"Multinomial StatelessMultinomial",                                   Multinomial},
    {"RandomShuffle",                                                      Shuffle},
    {"RandomStandardNormal StatelessRandomNormal StatelessRandomNormalV2", RandomFloats<StandardNormal>},
    {"RandomUniform StatelessRandomUniform StatelessRandomUniformV2",      RandomFloats<UnitInterval>},
    {"RandomUniformInt StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2 StatelessRandomUniformInt "
     "StatelessRandomUniformIntV2",                                        RandomIntegers},
    {"RngReadAndSkip",                                                     ReadAndSkip},
    {"StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg",       KeyAndCounter, "key counter alg"},
    {"TruncatedNormal",                                                    RandomFloats<TruncatedNormal>},
    {"StatelessRandomGetAlg", [](const Call& call) { return Integer(call.emitter, kI32, kPhilox); }},
};
// clang-format on

}  // namespace

OpRows RandomOps() { return kOps; }

}  // namespace berth::tensorflow
