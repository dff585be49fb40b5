// Communication in a program that has one device, where every group holds that device alone.
#include "base/error.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;

Error NeedsSeveralDevices(std::string_view reason) {
  return Unimplemented("{}, and the program is compiled for one device", reason)
      .WithAdvice("Export or run the program with a mesh of one device.");
}

}  // namespace

Values LowerCollective(Lowering& lowering, const Op& op, const Values& operands) {
  const bool is_permute = op.kind == kCollectivePermute;
  const Dims devices = op.attributes.Tensor(is_permute ? "source_target_pairs" : "replica_groups").ToInts();
  if (std::ranges::any_of(devices, [](int64_t device) { return device > 0; })) {
    throw NeedsSeveralDevices(fmt::format("the op is among the devices {}", ToString(devices)));
  }
  Values results;
  for (const Value* result : op.results) {
    Value* operand = operands[results.size()];
    if (!Accepts(result->type, operand->type.WithElement(result->type.element()))) {
      throw NeedsSeveralDevices(fmt::format("the op makes {} of {}", result->type, operand->type));
    }
    // A device that nobody sends to gets zeros.
    results.push_back(is_permute && devices.empty() ? lowering.builder().Zeros(operand->type)
                                                    : lowering.builder().Convert(operand, result->type.element()));
  }
  return results;
}

Values LowerManualComputation(Lowering& lowering, const Op& op, const Values& operands) {
  const Region& body = op.regions[0];
  if (TypesOf(body.arguments) != TypesOf(op.operands) || TypesOf(body.results) != TypesOf(op.results)) {
    throw NeedsSeveralDevices("the body works on a share of each array");
  }
  return lowering.LowerRegion(body, operands);
}

Values LowerTransfer(Lowering& /*lowering*/, const Op& /*op*/, const Values& /*operands*/) {
  throw Unimplemented("a program on one device has nothing to exchange values with")
      .WithAdvice("Pass the values as arguments and results, or through a callback.");
}

}  // namespace berth
