// The optimisers that TensorFlow has as single ops. Each takes the variable, its own variables, and then numbers.
#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

// One of the variables that a node is given.
class Slot {
 public:
  Slot(const Call& call, size_t input) : translator_(call.translator), name_(call.ResourceName(input)) {}

  Tensor Get() const { return AsTensor(translator_.Read(name_)); }
  // Each returns the new value.
  Tensor Set(Tensor value) const {
    translator_.Write(name_, RequireDims(value, Get().dims()));
    return value;
  }
  Tensor Subtract(Tensor step) const { return Set(Get() - step); }
  Tensor Average(Tensor sample, Tensor decay) const { return Set(Get() + (sample - Get()) * (1 - decay)); }

 private:
  Translator& translator_;
  const std::string& name_;
};

void GradientDescent(const Call& call) { Slot(call, 0).Subtract(call[2] * call[1]); }

void Momentum(const Call& call) {
  const auto [rate, gradient, momentum] = std::tuple(call[2], call[3], call[4]);
  const Slot velocity(call, 1);
  const Tensor now = velocity.Set(velocity.Get() * momentum + gradient);
  Slot(call, 0).Subtract(rate * (call.node.Bool("use_nesterov") ? gradient + now * momentum : now));
}

// Keras keeps the learning rate inside the velocity.
void KerasMomentum(const Call& call) {
  const Tensor step = call[3] * call[2];
  const Slot velocity(call, 1);
  const Tensor now = velocity.Set(velocity.Get() * call[4] - step);
  Slot(call, 0).Subtract(call.node.Bool("use_nesterov") ? step - now * call[4] : -now);
}

void Adagrad(const Call& call) {
  const Tensor gradient = call[call.size() - 1];
  const Slot squares(call, 1);
  if (call.node.Bool("update_slots", true)) squares.Set(squares.Get() + gradient * gradient);
  const Tensor root = Sqrt(squares.Get());
  Slot(call, 0).Subtract(gradient * call[2] / (call.node.op.ends_with("V2") ? root + call[3] : root));
}

void Adadelta(const Call& call) {
  const auto [rate, decay, epsilon, gradient] = std::tuple(call[3], call[4], call[5], call[6]);
  const Tensor squares = Slot(call, 1).Average(gradient * gradient, decay);
  const Slot steps(call, 2);
  const Tensor step = Sqrt(steps.Get() + epsilon) / Sqrt(squares + epsilon) * gradient;
  steps.Average(step * step, decay);
  Slot(call, 0).Subtract(step * rate);
}

void Adam(const Call& call) {
  const auto [first_power, second_power, rate] = std::tuple(call[3], call[4], call[5]);
  const auto [first_decay, second_decay, epsilon, gradient] = std::tuple(call[6], call[7], call[8], call[9]);
  const Tensor mean = Slot(call, 1).Average(gradient, first_decay);
  const Tensor squares = Slot(call, 2).Average(gradient * gradient, second_decay);
  const Tensor direction = call.node.Bool("use_nesterov") ? gradient * (1 - first_decay) + mean * first_decay : mean;
  Slot(call, 0).Subtract(direction * (rate * Sqrt(1 - second_power) / (1 - first_power)) / (Sqrt(squares) + epsilon));
}

void AdaMax(const Call& call) {
  const auto [first_power, rate, epsilon, gradient] = std::tuple(call[3], call[4], call[7], call[8]);
  const Tensor mean = Slot(call, 1).Average(gradient, call[5]);
  const Slot greatest(call, 2);
  greatest.Set(Max(greatest.Get() * call[6], Abs(gradient)));
  Slot(call, 0).Subtract(rate / (1 - first_power) * mean / (greatest.Get() + epsilon));
}

void RmsProp(const Call& call) {
  const auto [rate, decay, momentum, epsilon, gradient] = std::tuple(call[3], call[4], call[5], call[6], call[7]);
  const Tensor squares = Slot(call, 1).Average(gradient * gradient, decay);
  const Slot velocity(call, 2);
  Slot(call, 0).Subtract(velocity.Set(velocity.Get() * momentum + gradient * rate / Sqrt(squares + epsilon)));
}

// clang-format off
constexpr OpRow kOps[] = {
    {"ApplyAdadelta ResourceApplyAdadelta",                      Adadelta},
    {"ApplyAdagrad ResourceApplyAdagrad ResourceApplyAdagradV2", Adagrad},
    {"ApplyAdam ResourceApplyAdam",                              Adam},
    {"ApplyGradientDescent ResourceApplyGradientDescent",        GradientDescent},
    {"ApplyMomentum ResourceApplyMomentum",                      Momentum},
    {"ApplyRMSProp ResourceApplyRMSProp",                        RmsProp},
    {"ResourceApplyAdaMax",                                      AdaMax},
    {"ResourceApplyKerasMomentum",                               KerasMomentum},
};
// clang-format on

}  // namespace

OpRows TrainingOps() { return kOps; }

}  // namespace berth::tensorflow
