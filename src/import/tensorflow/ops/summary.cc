// Summaries for TensorBoard. Each becomes a call of a host function, so it works inside loops and conditionals.
#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

void CreateWriter(const Call& call) {
  const auto* folder = std::get_if<Strings>(&call.item(1));
  call.translator.environment().AddSummaryWriter(call.ResourceName(0),
                                                 folder != nullptr && folder->values ? call.Text(1) : "");
}

void Write(const Call& call, const Item& value, Attributes config) {
  const std::optional<int64_t> log = call.translator.environment().SummaryLog();
  if (!log) return;
  config.Set("log", *log);
  config.Set("writer", call.ResourceName(0));
  Tensors operands = {Convert(Reshape(call[1], {}), ElementType::kI64)};
  if (const auto* strings = std::get_if<Strings>(&value); strings != nullptr && strings->values) {
    config.Set("tensor", EncodeStrings(strings->dims, *strings->values));
  } else {
    operands.push_back(AsTensor(value));
  }
  call.emitter.Emit(OpKind::kCustomCall, operands, {},
                    {{"call_target_name", std::string(kWriteSummaryCall)},
                     {"has_side_effect", true},
                     {"backend_config", std::move(config)}});
}

void WriteTensor(const Call& call) {
  Write(call, call.ValueOf(2), {{"tag", call.Text(3)}, {"metadata", call.Text(4)}});
}

void WriteScalar(const Call& call) {
  Write(call, Convert(Reshape(call[3], {}), ElementType::kF32), {{"tag", call.Text(2)}});
}

constexpr OpRow kOps[] = {
    {"CreateSummaryFileWriter", CreateWriter},
    {"WriteScalarSummary", WriteScalar},
    {"WriteSummary", WriteTensor},
};

}  // namespace

OpRows SummaryOps() { return kOps; }

}  // namespace berth::tensorflow
