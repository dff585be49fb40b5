#include "backends/cpu/collectives/communication.h"

#include "compile/core/communication.h"
#include "runtime/rendezvous.h"

namespace berth::cpu {
namespace {

const Participant& ParticipantOf(const RunContext& context) {
  if (context.participant == nullptr) {
    throw FailedPrecondition("the program is one device's part of a larger one, and was run alone");
  }
  return *context.participant;
}

std::vector<ProgramBuffer> BuffersOf(const std::vector<BufferId>& ids, const Program& program) {
  std::vector<ProgramBuffer> buffers;
  for (const BufferId id : ids) buffers.push_back(program.buffers[id]);
  return buffers;
}

class ExchangeTask final : public Task {
 public:
  ExchangeTask(const Step& step, const Primitive& primitive, const Program& program)
      : exchange_(Exchange::Of(primitive.attributes)),
        operand_(program.buffers[step.reads[0]].place),
        result_(program.buffers[step.writes[0]].place),
        piece_size_(primitive.result_types[0].byte_size() / exchange_.source_count()) {}

  void Run(const RunContext& context) const override {
    const Participant& self = ParticipantOf(context);
    self.rendezvous.Swap(self.number, exchange_, context.At(operand_), context.At(result_), piece_size_);
  }

 private:
  Exchange exchange_;
  Place operand_;
  Place result_;
  int64_t piece_size_;
};

// A message is the bytes of all the operands, one after another.
class SendTask final : public Task {
 public:
  SendTask(const Step& step, const Primitive& primitive, const Program& program)
      : channels_(primitive.attributes.Ints("channels")),
        capacity_(primitive.attributes.Int("capacity")),
        operands_(BuffersOf(step.reads, program)) {}

  void Run(const RunContext& context) const override {
    const Participant& self = ParticipantOf(context);
    if (channels_[self.number] < 0) return;
    std::vector<std::byte> message;
    for (const ProgramBuffer& operand : operands_) {
      message.insert(message.end(), context.At(operand.place), context.At(operand.place) + operand.size);
    }
    self.rendezvous.Send(self.number, channels_[self.number], std::move(message), capacity_);
  }

 private:
  Dims channels_;
  size_t capacity_;
  std::vector<ProgramBuffer> operands_;
};

class ReceiveTask final : public Task {
 public:
  ReceiveTask(const Step& step, const Primitive& primitive, const Program& program)
      : channels_(primitive.attributes.Ints("channels")), results_(BuffersOf(step.writes, program)) {
    for (const ProgramBuffer& result : results_) size_ += result.size;
  }

  void Run(const RunContext& context) const override {
    const Participant& self = ParticipantOf(context);
    const int64_t channel = channels_[self.number];
    const std::vector<std::byte> message =
        channel < 0 ? std::vector<std::byte>(size_) : self.rendezvous.Receive(self.number, channel);
    if (message.size() != size_) {
      throw FailedPrecondition("a receive of {} bytes got a message of {}", size_, message.size())
          .WithAdvice("Give the send and the receive on a channel the same types.");
    }
    auto next = message.begin();
    for (const ProgramBuffer& result : results_) {
      std::copy_n(next, result.size, context.At(result.place));
      next += result.size;
    }
  }

 private:
  Dims channels_;
  std::vector<ProgramBuffer> results_;
  size_t size_ = 0;
};

class NumberTask final : public Task {
 public:
  NumberTask(const Step& step, const Program& program) : result_(program.buffers[step.writes[0]].place) {}

  void Run(const RunContext& context) const override { *context.At<int32_t>(result_) = ParticipantOf(context).number; }

 private:
  Place result_;
};

}  // namespace

std::unique_ptr<Task> MakeCommunicationTask(const Step& step, const Program& program) {
  const auto& primitive = std::get<Primitive>(step.work);
  if (IsExchange(primitive.op)) return std::make_unique<ExchangeTask>(step, primitive, program);
  if (primitive.op == OpKind::kSend) return std::make_unique<SendTask>(step, primitive, program);
  if (primitive.op == OpKind::kRecv) return std::make_unique<ReceiveTask>(step, primitive, program);
  return std::make_unique<NumberTask>(step, program);
}

}  // namespace berth::cpu
