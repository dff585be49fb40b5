#include "api/eager/op_module.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "compile/lower/named_ops.h"
#include "import/normalize.h"
#include "ir/op_schema.h"
#include "ir/verifier.h"

namespace berth {
namespace {

using enum ElementType;
using Types = std::vector<Type>;

// What the rules below work from. The attributes have their defaults.
struct Call {
  const Attributes& attributes;
  std::span<const Type> operands;

  int64_t rank(size_t operand) const { return operands[operand].rank(); }
  int64_t length(std::string_view attribute) const { return std::ssize(attributes.Ints(attribute)); }
  ElementType element() const { return operands[0].element(); }

  ElementType dtype() const {
    const Attribute* dtype = attributes.Find("dtype");
    if (dtype == nullptr || dtype->As<Type>() == nullptr) throw InvalidArgument("the attribute 'dtype' must be a type");
    return dtype->As<Type>()->element();
  }
  ElementType DtypeOr(ElementType usual) const { return attributes.Find("dtype") == nullptr ? usual : dtype(); }

  Dims shape() const {
    const Dims& dims = attributes.Ints("shape");
    if (std::ranges::all_of(dims, [](int64_t size) { return size >= 0; })) return dims;
    throw InvalidArgument("the shape {} has a negative size", ToString(dims));
  }
};

// A rank below zero comes of operands or attributes that the verifier will object to.
Type OfRank(ElementType element, int64_t rank) { return {element, Dims(std::max<int64_t>(rank, 0), kUnknownDim)}; }

Types Broadcasted(const Call& call, ElementType element) {
  return {OfRank(element, std::ranges::max(call.operands, {}, &Type::rank).rank())};
}

// The rules, which give the element type and the rank of each result.
Types LikeFirst(const Call& call) { return {OfRank(call.element(), call.rank(0))}; }
Types LikeEach(const Call& call) { return {call.operands.begin(), call.operands.end()}; }
Types Elementwise(const Call& call) { return Broadcasted(call, call.operands.back().element()); }
Types Predicate(const Call& call) { return Broadcasted(call, kBool); }
Types RealPart(const Call& call) { return Broadcasted(call, PartType(call.element())); }
Types Complex(const Call& call) { return Broadcasted(call, call.element() == kF64 ? kC128 : kC64); }
Types Convert(const Call& call) { return Broadcasted(call, call.dtype()); }
Types Shaped(const Call& call) { return {Type(call.element(), call.shape())}; }
Types Iota(const Call& call) { return {Type(call.dtype(), call.shape())}; }
Types TopK(const Call& call) { return {OfRank(call.element(), call.rank(0)), OfRank(kI32, call.rank(0))}; }
Types Reduce(const Call& call) { return {OfRank(call.element(), call.rank(0) - call.length("dimensions"))}; }
Types Broadcast(const Call& call) { return {OfRank(call.element(), call.rank(0) + call.length("broadcast_sizes"))}; }

Types Bitcast(const Call& call) {
  const int from = BitWidth(call.element());
  const int to = BitWidth(call.dtype());
  return {OfRank(call.dtype(), call.rank(0) + (from > to ? 1 : 0) - (from < to ? 1 : 0))};
}

Types ProductOfRank(const Call& call, int64_t rank) { return {OfRank(call.DtypeOr(call.element()), rank)}; }
Types Convolution(const Call& call) { return ProductOfRank(call, call.rank(0)); }
Types Dot(const Call& call) { return ProductOfRank(call, call.rank(0) + call.rank(1) - 2); }

Types DotGeneral(const Call& call) {
  const int64_t paired = call.length("lhs_batching_dimensions") + 2 * call.length("lhs_contracting_dimensions");
  return ProductOfRank(call, call.rank(0) + call.rank(1) - paired);
}

Types Einsum(const Call& call) {
  const std::string& config = call.attributes.String("einsum_config");
  return ProductOfRank(call, std::ssize(config.substr(config.rfind('>') + 1)));
}

Types Gather(const Call& call) {
  const bool has_vector_dimension = call.attributes.Int("index_vector_dim") < call.rank(1);
  return {OfRank(call.element(), call.length("offset_dims") + call.rank(1) - (has_vector_dimension ? 1 : 0))};
}

Types Fft(const Call& call) {
  const std::string& type = call.attributes.String("fft_type");
  return type == "RFFT" ? Complex(call) : type == "IRFFT" ? RealPart(call) : LikeFirst(call);
}

Types BatchNorm(const Call& call) {
  const Type features = OfRank(call.element(), 1);
  return {LikeFirst(call)[0], features, features};
}

// The regions that ops need. Each is on scalars.
class RegionBuilder {
 public:
  RegionBuilder(Function& function, const Call& call) : function_(function), call_(call) {}

  Region Combiner() {
    const Values pair = AddPair(call_.element());
    const std::string& name = call_.attributes.String("combiner");
    constexpr std::string_view kCombiners[] = {"add", "multiply", "maximum", "minimum", "and", "or", "xor"};
    if (std::ranges::count(kCombiners, name) == 0) {
      throw InvalidArgument("the combiner must be one of {}, got '{}'", fmt::join(kCombiners, ", "), name);
    }
    return Return(*OpKindNamed("stablehlo." + name), pair, pair[0]->type, {});
  }

  Region CombinerOrOverwrite() {
    if (call_.attributes.Find("combiner") != nullptr) return Combiner();
    region_.results = {AddPair(call_.element())[1]};
    return region_;
  }

  // Orders by the first operand.
  Region Comparator() {
    const Values keys = AddPair(call_.element());
    for (const Type& operand : call_.operands.subspan(1)) AddPair(operand.element());
    const bool descends = call_.attributes.Find("descending") != nullptr && call_.attributes.Bool("descending");
    return Return(OpKind::kCompare, keys, Type(kBool, {}),
                  {{"comparison_direction", std::string(descends ? "GT" : "LT")},
                   {"compare_type", std::string(IsFloat(call_.element()) ? "TOTALORDER" : "NOTYPE")}});
  }

 private:
  Values AddPair(ElementType element) {
    return {function_.AddArgument(region_, Type(element, {})), function_.AddArgument(region_, Type(element, {}))};
  }

  Region Return(OpKind kind, const Values& operands, const Type& type, Attributes attributes) {
    region_.ops.push_back(function_.NewOp(kind, operands, {&type, 1}, std::move(attributes)));
    region_.results = region_.ops.back()->results;
    return region_;
  }

  Function& function_;
  const Call& call_;
  Region region_;
};

struct Rule {
  std::string_view name;
  Types (*results)(const Call&);
  std::array<std::string_view, 2> more_attributes;  // Beside those of ops.def.
  Region (RegionBuilder::*region)() = nullptr;
};

// An elementwise op has a row only if its result differs in type from its operands.
constexpr Rule kElementwiseRule = {"", Elementwise};
constexpr Rule kRules[] = {
    {"abs", RealPart},
    {"batch_norm_grad", BatchNorm},
    {"batch_norm_inference", LikeFirst},
    {"batch_norm_training", BatchNorm},
    {"bitcast_convert", Bitcast, {"dtype"}},
    {"broadcast", Broadcast},
    {"broadcast_in_dim", Shaped, {"shape"}},
    {"cholesky", LikeFirst},
    {"compare", Predicate},
    {"complex", Complex},
    {"concatenate", LikeFirst},
    {"convert", Convert, {"dtype"}},
    {"convolution", Convolution, {"dtype"}},
    {"dot", Dot, {"dtype"}},
    {"dot_general", DotGeneral, {"dtype"}},
    {"dynamic_slice", LikeFirst},
    {"dynamic_update_slice", LikeFirst},
    {"einsum", Einsum, {"dtype"}},
    {"fft", Fft},
    {"gather", Gather},
    {"imag", RealPart},
    {"iota", Iota, {"dtype", "shape"}},
    {"is_finite", Predicate},
    {"is_inf", Predicate},
    {"is_neg_inf", Predicate},
    {"is_pos_inf", Predicate},
    {"pad", LikeFirst},
    {"real", RealPart},
    {"reduce", Reduce, {"combiner"}, &RegionBuilder::Combiner},
    {"reduce_window", LikeFirst, {"combiner"}, &RegionBuilder::Combiner},
    {"reshape", Shaped, {"shape"}},
    {"reverse", LikeFirst},
    {"scatter", LikeFirst, {"combiner"}, &RegionBuilder::CombinerOrOverwrite},
    {"slice", LikeFirst},
    {"sort", LikeEach, {"descending"}, &RegionBuilder::Comparator},
    {"top_k", TopK, {"k", "largest"}},
    {"transpose", LikeFirst},
    {"triangular_solve", LikeFirst},
};

// Null if CHLO has no such op.
const NamedOp* FindChlo(std::string_view name) {
  const auto found = std::ranges::find(ChloOps(), fmt::format("chlo.{}", name), &NamedOp::name);
  return found == ChloOps().end() ? nullptr : &*found;
}

OpKind KindNamed(std::string_view name) {
  return OpKindNamed(fmt::format("stablehlo.{}", name)).value_or(OpKind::kForeign);
}

using RulesByName = absl::flat_hash_map<std::string_view, const Rule*>;

RulesByName ListRules() {
  constexpr OpKind kAllOps[] = {
#define BERTH_OP(enumerator, ...) OpKind::enumerator,
#include "ir/ops.def"
#undef BERTH_OP
  };
  RulesByName rules;
  for (const OpKind kind : kAllOps) {
    const bool is_stablehlo = Info(kind).name.starts_with("stablehlo.");
    if (is_stablehlo && HasTrait(kind, kElementwise)) rules[ShortName(kind)] = &kElementwiseRule;
  }
  for (const NamedOp& op : ChloOps()) {
    const std::string_view name = op.name.substr(op.name.find('.') + 1);
    if (!name.starts_with("broadcast_")) rules[name] = &kElementwiseRule;
  }
  // These need a region, or a type or a value that a caller has no way to give.
  for (const char* name :
       {"constant", "constant_like", "ragged_dot", "scan", "uniform_dequantize", "uniform_quantize"}) {
    rules.erase(name);
  }
  for (const Rule& rule : kRules) rules[rule.name] = &rule;
  return rules;
}

const Rule* FindRule(std::string_view name) {
  static const RulesByName rules = ListRules();
  const auto found = rules.find(name);
  return found == rules.end() ? nullptr : found->second;
}

void CheckOperandCount(std::string_view name, OpKind kind, size_t count) {
  const int wanted = kind == OpKind::kForeign ? FindChlo(name)->operand_count : Info(kind).operand_count;
  if (wanted == OpInfo::kAny && count == 0) throw InvalidArgument("expected inputs, got none");
  if (wanted != OpInfo::kAny && std::cmp_not_equal(count, wanted)) {
    throw InvalidArgument("expected {} input{}, got {}", wanted, wanted == 1 ? "" : "s", count);
  }
}

// A misspelt attribute would otherwise pass for one that was left at its default.
void CheckAttributeNames(const Attributes& attributes, OpKind kind, const Rule& rule) {
  std::vector<std::string_view> known;
  if (kind != OpKind::kForeign) {
    for (const AttributeSpec& spec : AttributeSpecs(kind)) known.push_back(spec.name);
  }
  std::ranges::remove_copy(rule.more_attributes, std::back_inserter(known), std::string_view());
  for (const NamedAttribute& attribute : attributes.entries()) {
    if (std::ranges::count(known, attribute.name) != 0) continue;
    throw InvalidArgument("there is no attribute '{}'", attribute.name)
        .WithAdvice(known.empty() ? "The op takes none." : fmt::format("The op takes {}.", fmt::join(known, ", ")));
  }
}

// The CHLO op that runs this one, if it is CHLO's own or if its operands have to be broadcast.
const NamedOp* ChloForm(std::string_view name, OpKind kind, std::span<const Type> operands) {
  const auto differ = [](const Type& a, const Type& b) { return a.dims() != b.dims(); };
  const NamedOp* broadcasting = FindChlo(fmt::format("broadcast_{}", name));
  if (broadcasting != nullptr && std::ranges::adjacent_find(operands, differ) != operands.end()) return broadcasting;
  return kind == OpKind::kForeign ? FindChlo(name) : nullptr;
}

Function EagerFunction(std::string_view name, const Rule& rule, Attributes attributes, std::span<const Type> operands) {
  OpKind kind = KindNamed(name);
  CheckOperandCount(name, kind, operands.size());
  CheckAttributeNames(attributes, kind, rule);

  Function function;
  function.name = name;
  for (const Type& type : operands) function.AddArgument(function.body, type);
  if (kind != OpKind::kForeign) attributes = NormalizeAttributes(kind, std::move(attributes), function.body.arguments);
  if (const NamedOp* chlo = ChloForm(name, kind, operands)) {
    kind = OpKind::kForeign;
    attributes.Set("op_name", std::string(chlo->name));
  }

  const Call call{attributes, operands};
  Op* op = function.NewOp(kind, function.body.arguments, rule.results(call), attributes);
  if (rule.region != nullptr) op->regions.push_back(std::invoke(rule.region, RegionBuilder(function, call)));
  for (const Region& region : op->regions) {
    for (const Op* inner : region.ops) VerifyOp(*inner);
  }
  VerifyOp(*op);
  function.body.ops.push_back(op);
  function.body.results = op->results;
  return function;
}

}  // namespace

bool IsEagerOp(std::string_view name) { return FindRule(name) != nullptr; }

Module EagerModule(std::string_view name, const Attributes& attributes, std::span<const Type> operands) {
  const Rule* rule = FindRule(name);
  BERTH_CHECK(rule != nullptr);
  Module module;
  try {
    module.functions.emplace(name, EagerFunction(name, *rule, attributes, operands));
  } catch (const Error& error) {
    throw error.WithContext(name);
  }
  return module;
}

}  // namespace berth
