// Where the participants of one run meet. A back end runs the core ops of compile/core/communication.h through it, on
// bytes that the host can address.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace berth {

struct Exchange;
class Transport;

// Each participant calls it from a thread of its own. No call waits for ever: when one participant fails, or when all
// that are left wait for each other, every wait ends by throwing that error.
class Rendezvous {
 public:
  static constexpr int kHere = -1;

  struct Seat {
    std::string name;     // For messages.
    int process = kHere;  // Or that of another process of the job.
  };

  // `transport` is needed only if some seats are in other processes.
  Rendezvous(std::vector<Seat> seats, Transport* transport);

  // Fills `result` with a piece from each of this participant's sources, and returns once its own readers have theirs.
  // Within a process each piece is copied once, from where it lies to where it goes.
  void Swap(int self, const Exchange& exchange, const std::byte* operand, std::byte* result, int64_t piece_size);

  // A channel is a queue. Sending waits only while `capacity` messages are in it, if that is not zero.
  void Send(int self, int64_t channel, std::vector<std::byte> message, size_t capacity);
  std::vector<std::byte> Receive(int self, int64_t channel);

  // A participant's last call, with its error if it failed.
  void Leave(int self, std::optional<Error> failure);

  // For when all have left.
  const std::optional<Error>& failure() const { return failure_; }
  // What participants here have got from other participants.
  int64_t bytes_moved() const;
  // Makes it ready for another run, after one that did not fail.
  void Reset();

 private:
  // For one source and one reader. The source posts a piece, the reader takes it, copies and leaves it empty.
  struct alignas(64) Mailbox {
    enum State : uint8_t { kEmpty, kPosted, kTaken };

    std::atomic<State> state = kEmpty;
    std::span<const std::byte> piece;
  };

  struct alignas(64) Waiter {
    std::atomic<bool> is_asleep = false;
    int64_t bytes_received = 0;
    // The rest needs the lock. A participant that waits has a condition, and says what it waits for.
    std::function<bool()> condition;
    std::function<std::string()> reason;
    std::condition_variable wakeup;
    bool has_left = false;
  };

  bool IsHere(int64_t participant) const { return seats_[participant].process == kHere; }
  Mailbox& MailboxOf(int64_t source, int64_t reader) { return mailboxes_[source * std::ssize(seats_) + reader]; }
  void SwapWithOtherProcesses(int self, const Exchange& exchange, std::span<const int64_t> readers,
                              const std::byte* operand, std::byte* result, int64_t piece_size);
  void Take(int self, int64_t source, std::span<std::byte> destination);
  static void Withdraw(Mailbox& mailbox);
  void Await(int self, int64_t other, const Mailbox& mailbox, Mailbox::State wanted);
  void Wake(int64_t participant);

  // These need the lock.
  void Sleep(std::unique_lock<std::mutex>& lock, int self, std::function<bool()> condition,
             std::function<std::string()> reason);
  void WakeAll();
  void Fail(Error cause);
  void FailIfStuck();

  const std::vector<Seat> seats_;
  Transport* const transport_;
  const bool is_crowded_;
  std::vector<Mailbox> mailboxes_;
  std::vector<Waiter> waiters_;
  std::atomic<bool> has_failed_ = false;

  std::mutex mutex_;
  std::optional<Error> failure_;
  std::map<int64_t, std::deque<std::vector<std::byte>>> channels_;
};

// One device's part in a run.
struct Participant {
  Rendezvous& rendezvous;
  int number;
};

}  // namespace berth
