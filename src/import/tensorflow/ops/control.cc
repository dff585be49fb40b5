// Calls, loops, conditionals and assertions, and sending tensors between devices.
#include <fmt/format.h>

#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/translate/control_flow.h"
#include "import/tensorflow/translate/list.h"

namespace berth::tensorflow {
namespace {

using enum ElementType;

Items CallNamed(const Call& call, std::string_view attribute, const Items& arguments) {
  return call.translator.CallFunction(call.node.Function(attribute), arguments);
}

Items CallFunction(const Call& call) {
  return CallNamed(call, call.node.Has("f") ? "f" : "function", call.ItemsFrom(0));
}

Items While(const Call& call) {
  return Loop(
      call.translator, call.ItemsFrom(0), [&](const Items& carried) { return CallNamed(call, "cond", carried); },
      [&](const Items& carried) { return CallNamed(call, "body", carried); });
}

Items Choose(const Call& call, Tensor index, const std::vector<std::string_view>& branches) {
  return Branch(call.translator, index, std::ssize(branches),
                [&](int64_t branch) { return call.translator.CallFunction(branches[branch], call.ItemsFrom(1)); });
}

Items Case(const Call& call) { return Choose(call, call[0], call.node.Functions("branches")); }

Items If(const Call& call) {
  return Choose(call, Convert(Truth(call[0]), kI32),
                {call.node.Function("else_branch"), call.node.Function("then_branch")});
}

// A conditional of TensorFlow 1 is always reduced to the branch that is taken.
Items Switch(const Call& call) {
  return KnownInt(call[1]) != 0 ? Items{Absent(), call.item(0)} : Items{call.item(0), Absent()};
}

Items SwitchAmong(const Call& call) {
  Items outputs(std::clamp<int64_t>(call.node.Int("num_outs"), 1, kMaxResults));
  outputs[std::min<uint64_t>(KnownInt(call[1]), outputs.size() - 1)] = call.item(0);
  return outputs;
}

Items Merge(const Call& call) {
  const auto taken = std::ranges::find_if_not(call.items(), IsAbsent);
  return {*taken, Integer(call.emitter, kI32, taken - call.items().begin())};
}

// What one branch returns where only the other has a value that the gradient needs.
Items FakeValue(const Call& call) {
  const std::optional<ElementType> element = NumericType(call.node.TypeNumber("dtype"));
  Dims dims = call.node.Shape("shape").value_or(Dims());
  std::ranges::replace(dims, kUnknownDim, 0);
  return {element ? Item(Full(call.emitter, Type(*element, dims), 0)) : Strings()};
}

// The message has the constant strings that follow the condition, and not the tensors between them.
void Assert(const Call& call) {
  std::vector<std::string> words;
  for (const Item& item : call.items()) {
    const auto* strings = std::get_if<Strings>(&item);
    if (strings != nullptr && strings->values)
      words.insert(words.end(), strings->values->begin(), strings->values->end());
  }
  call.Check(call[0], fmt::format("an assertion failed: {}", fmt::join(words, " ")));
}

// The tensors that are on their way wait in a list, oldest first.
class Mailbox {
 public:
  explicit Mailbox(const Call& call)
      : translator_(call.translator),
        name_(fmt::format("{} (sent from {} to {})", call.node.String("tensor_name"), call.node.String("send_device"),
                          call.node.String("recv_device"))),
        waiting_(AsList(translator_.Read(name_, List(call.emitter, {}, Items()).ToItem()))) {}

  void Send(const Item& item) { translator_.Write(name_, waiting_.Push(item).ToItem()); }

  Item Receive() {
    const Items items = waiting_.Loosen();
    if (items.empty()) {
      throw FailedPrecondition("nothing in this call sends {}", name_)
          .WithAdvice("Put the Send in the same signature.");
    }
    translator_.Write(name_, waiting_.With(Items(items.begin() + 1, items.end())).ToItem());
    return items.front();
  }

 private:
  Translator& translator_;
  std::string name_;
  List waiting_;
};

// clang-format off
constexpr OpRow kOps[] = {
    {"Case StatelessCase",                      Case, "", true},
    {"If StatelessIf XlaIf",                    If, "", true},
    {"PartitionedCall StatefulPartitionedCall", CallFunction, "", true},
    {"StatelessWhile While XlaWhile",           While, "", true},
    {"XlaLaunch XlaLaunchV2",                   CallFunction, "", true},

    {"Assert",                         Assert},
    {"FakeParam",                      FakeValue},
    {"Merge",                          Merge, "output value_index"},
    {"RefSwitch Switch",               Switch, "output_false output_true"},
    {"_SwitchN",                       SwitchAmong},
    {"Recv _Recv",                     [](const Call& call) { return Items{Mailbox(call).Receive()}; }},
    {"Send _Send",                     [](const Call& call) { Mailbox(call).Send(call.ValueOf(0)); }},
    // The translator runs the loops that these form.
    {"Enter Exit LoopCond NextIteration", [](const Call& call) { return call.items(); }},
    // Berth never prints, so the strings that only go into messages need no value.
    {"StringFormat StringJoin", [](const Call& /*call*/) { return Items{Strings()}; }},
    {"Print",                          [](const Call& call) { return call[0]; }},
    {"CloseSummaryWriter ControlTrigger DisableCopyOnRead FlushSummaryWriter NoOp PrintV2 TensorArrayCloseV3",
                                       [](const Call& /*call*/) {}},
};
// clang-format on

}  // namespace

OpRows ControlOps() { return kOps; }

}  // namespace berth::tensorflow
