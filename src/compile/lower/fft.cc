// The core's fft goes along one dimension, given as `dimension`; its real forms go along the last.
#include "base/error.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

Value* Transform(Builder& builder, Value* value, const char* fft_type, int64_t dimension, int64_t length,
                 const Type& result) {
  if (value->type.element_count() == 0) return builder.Zeros(result);
  const Attributes attributes = {
      {"dimension", dimension}, {"fft_length", Dims{length}}, {"fft_type", std::string(fft_type)}};
  return builder.Emit(OpKind::kFft, {value}, {&result, 1}, attributes)[0];
}

}  // namespace

Values LowerFft(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const std::string& fft_type = op.attributes.String("fft_type");
  const Dims& lengths = op.attributes.Ints("fft_length");
  const bool is_inverse = fft_type.starts_with('I');
  const bool is_real = fft_type.ends_with("RFFT");
  Value* value = operands[0];
  const int64_t last = value->type.rank() - 1;
  const int64_t first = value->type.rank() - std::ssize(lengths);

  const Dims batch(value->type.dims().begin(), value->type.dims().begin() + first);
  const Dims signal = Concatenated(batch, lengths);
  Dims spectrum = signal;
  if (is_real && lengths.back() != 0) spectrum.back() = lengths.back() / 2 + 1;
  if (value->type.dims() != (is_inverse ? spectrum : signal)) {
    throw InvalidArgument("an {} of lengths {} cannot take {}", fft_type, ToString(lengths), value->type);
  }

  const Type result(op.type().element(), is_inverse ? signal : spectrum);
  if (is_real && !is_inverse) value = Transform(builder, value, "RFFT", last, lengths.back(), result);
  for (int64_t dimension = is_real ? last - 1 : last; dimension >= first; --dimension) {
    value = Transform(builder, value, is_inverse ? "IFFT" : "FFT", dimension, signal[dimension], value->type);
  }
  if (is_real && is_inverse) value = Transform(builder, value, "IRFFT", last, lengths.back(), result);
  return {value};
}

}  // namespace berth
