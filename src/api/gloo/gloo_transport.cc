// The transport between processes, over Gloo's TCP connections.
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/store.h>
#include <gloo/transport/tcp/device.h>
#include <gloo/transport/unbound_buffer.h>

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.h"
#include "runtime/transport.h"

namespace berth {
namespace {

using std::chrono::milliseconds;

// No message has this tag.
constexpr uint64_t kUnusedTag = uint64_t{1} << 48;
// A process stores its cause before it closes its connections, so there is nothing to wait for but the store itself.
constexpr milliseconds kTimeToReadCause(500);

std::string CauseKey(int process) { return fmt::format("berth/failure/{}", process); }

class JobStore final : public gloo::rendezvous::Store {
 public:
  explicit JobStore(const Job& job) : job_(job) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    job_.put("berth/gloo/" + key, {data.begin(), data.end()});
  }
  std::vector<char> get(const std::string& key) override {
    const std::string value = job_.get("berth/gloo/" + key, job_.timeout);
    return {value.begin(), value.end()};
  }
  void wait(const std::vector<std::string>& keys) override {
    for (const std::string& key : keys) get(key);
  }

 private:
  const Job& job_;
};

class GlooTransport final : public Transport {
 public:
  explicit GlooTransport(const Job& job) : job_(job), context_(job.process, job.process_count) {
    JobStore store(job_);
    std::shared_ptr<gloo::transport::Device> device = gloo::transport::tcp::CreateDevice(job.address.c_str());
    context_.setTimeout(job.timeout);
    context_.connectFullMesh(store, device);
  }

  void Transfer(std::span<const Message> outgoing, std::span<const Message> incoming) override {
    ThrowIfFailed();
    std::vector<std::unique_ptr<gloo::transport::UnboundBuffer>> buffers;
    int peer = 0;
    const auto buffer_for = [&](const Message& message) {
      peer = message.process;
      return buffers.emplace_back(context_.createUnboundBuffer(message.bytes.data(), message.bytes.size())).get();
    };
    try {
      for (const Message& message : incoming) buffer_for(message)->recv(message.process, message.tag);
      for (const Message& message : outgoing) buffer_for(message)->send(message.process, message.tag);
      for (size_t i = 0; i < buffers.size(); ++i) {
        const bool is_incoming = i < incoming.size();
        peer = (is_incoming ? incoming[i] : outgoing[i - incoming.size()]).process;
        is_incoming ? buffers[i]->waitRecv() : buffers[i]->waitSend();
      }
    } catch (const std::exception& error) {
      ThrowIfFailed();
      Fail(Explain(peer, error.what()));
      ThrowIfFailed();
    }
  }

  void Fail(const Error& cause) override {
    {
      const std::lock_guard lock(mutex_);
      if (failure_) return;
      failure_ = cause;
    }
    try {
      job_.put(CauseKey(job_.process), cause.summary());
    } catch (const Error&) {
      // The coordinator is gone. The others will still see the connections close.
    }
    // Gloo answers a wait that times out by closing every connection and ending every other wait.
    for (int peer = 0; peer < job_.process_count; ++peer) {
      if (peer == job_.process) continue;
      try {
        std::byte nothing{};
        const auto buffer = context_.createUnboundBuffer(&nothing, 1);
        buffer->recv(peer, kUnusedTag);
        buffer->waitRecv(milliseconds(1));
      } catch (const std::exception&) {
        // That is the purpose, unless this connection had closed already.
      }
    }
  }

 private:
  void ThrowIfFailed() {
    const std::lock_guard lock(mutex_);
    if (failure_) throw failure_->WithAdvice("Correct that, and start all the processes of the job again.");
  }

  Error Explain(int peer, std::string_view symptom) const {
    try {
      return FailedPrecondition("process {} failed: {}", peer, job_.get(CauseKey(peer), kTimeToReadCause));
    } catch (const Error&) {
      return FailedPrecondition("process {} has ended or cannot be reached: {}", peer, symptom);
    }
  }

  const Job job_;
  gloo::rendezvous::Context context_;
  std::mutex mutex_;
  std::optional<Error> failure_;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) Transport* BerthConnect(const Job& job) {
  try {
    return new GlooTransport(job);
  } catch (const std::exception& error) {
    throw FailedPrecondition("cannot connect to the other processes from {}: {}", job.address, error.what())
        .WithAdvice("Let the processes reach each other on any TCP port, or set BERTH_ADDRESS to one that they can.");
  }
}

}  // namespace berth
