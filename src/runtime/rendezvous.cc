#include "runtime/rendezvous.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "compile/core/communication.h"
#include "runtime/spin.h"
#include "runtime/transport.h"

namespace berth {
namespace {

// The other participants that have `self` as a source.
Dims ReadersOf(int self, const Exchange& exchange) {
  Dims readers;
  if (exchange.source_count() > 1) {
    for (const int64_t source : exchange.SourcesOf(self)) {
      if (source != self && source != Exchange::kNoSource) readers.push_back(source);
    }
    return readers;
  }
  for (int64_t reader = 0; reader < exchange.participant_count(); ++reader) {
    if (reader != self && exchange.sources[reader] == self) readers.push_back(reader);
  }
  return readers;
}

uint64_t TagOf(int64_t source, int64_t reader) { return static_cast<uint64_t>(source << 16 | reader); }

}  // namespace

Rendezvous::Rendezvous(std::vector<Seat> seats, Transport* transport)
    : seats_(std::move(seats)),
      transport_(transport),
      is_crowded_(IsCrowded(std::ranges::count(seats_, kHere, &Seat::process))),
      mailboxes_(seats_.size() * seats_.size()),
      waiters_(seats_.size()) {}

void Rendezvous::Swap(int self, const Exchange& exchange, const std::byte* operand, std::byte* result,
                      int64_t piece_size) {
  const Dims readers = ReadersOf(self, exchange);
  for (const int64_t reader : readers) {
    if (!IsHere(reader)) continue;
    Mailbox& mailbox = MailboxOf(self, reader);
    mailbox.piece = std::span(operand + exchange.pieces[reader] * piece_size, piece_size);
    mailbox.state = Mailbox::kPosted;
    Wake(reader);
  }
  try {
    if (transport_ != nullptr) SwapWithOtherProcesses(self, exchange, readers, operand, result, piece_size);
    const std::span<const int64_t> sources = exchange.SourcesOf(self);
    // Each starts with its own piece and goes round from there, so that they do not all read one source at once.
    const size_t start = std::ranges::find(sources, self) - sources.begin();
    for (size_t turn = 0; turn < sources.size(); ++turn) {
      const size_t row = (start + turn) % sources.size();
      std::byte* destination = result + row * piece_size;
      if (sources[row] == Exchange::kNoSource) {
        std::memset(destination, 0, piece_size);
      } else if (sources[row] == self) {
        std::memcpy(destination, operand + exchange.pieces[self] * piece_size, piece_size);
      } else if (IsHere(sources[row])) {
        Take(self, sources[row], std::span(destination, piece_size));
      }
    }
    for (const int64_t reader : readers) Await(self, reader, MailboxOf(self, reader), Mailbox::kEmpty);
  } catch (...) {
    for (const int64_t reader : readers) Withdraw(MailboxOf(self, reader));
    throw;
  }
}

void Rendezvous::SwapWithOtherProcesses(int self, const Exchange& exchange, std::span<const int64_t> readers,
                                        const std::byte* operand, std::byte* result, int64_t piece_size) {
  std::vector<Transport::Message> outgoing;
  for (const int64_t reader : readers) {
    if (IsHere(reader)) continue;
    std::byte* piece = const_cast<std::byte*>(operand) + exchange.pieces[reader] * piece_size;
    outgoing.push_back({seats_[reader].process, TagOf(self, reader), std::span(piece, piece_size)});
  }
  std::vector<Transport::Message> incoming;
  for (const int64_t source : exchange.SourcesOf(self)) {
    if (source != Exchange::kNoSource && !IsHere(source)) {
      incoming.push_back({seats_[source].process, TagOf(source, self), std::span(result, piece_size)});
      waiters_[self].bytes_received += piece_size;
    }
    result += piece_size;
  }
  transport_->Transfer(outgoing, incoming);
}

void Rendezvous::Take(int self, int64_t source, std::span<std::byte> destination) {
  Mailbox& mailbox = MailboxOf(source, self);
  // Taking fails only if the source has withdrawn, and the next wait then ends with its error.
  for (Mailbox::State expected = Mailbox::kEmpty; expected != Mailbox::kPosted;) {
    Await(self, source, mailbox, Mailbox::kPosted);
    expected = Mailbox::kPosted;
    mailbox.state.compare_exchange_strong(expected, Mailbox::kTaken);
  }
  const bool fits = mailbox.piece.size() == destination.size();
  if (fits) std::memcpy(destination.data(), mailbox.piece.data(), destination.size());
  mailbox.state = Mailbox::kEmpty;
  Wake(source);
  if (!fits) {
    throw FailedPrecondition("{} has come to another collective", seats_[source].name)
        .WithAdvice("Have all the devices of a group run the same collectives in the same order.");
  }
  waiters_[self].bytes_received += std::ssize(destination);
}

// A source that fails frees its operand, so no reader may be left with it.
void Rendezvous::Withdraw(Mailbox& mailbox) {
  Mailbox::State expected = Mailbox::kPosted;
  if (mailbox.state.compare_exchange_strong(expected, Mailbox::kEmpty)) return;
  while (mailbox.state != Mailbox::kEmpty) std::this_thread::yield();
}

void Rendezvous::Await(int self, int64_t other, const Mailbox& mailbox, Mailbox::State wanted) {
  const auto has_come = [&] { return mailbox.state == wanted; };
  if (SpinUntil([&] { return has_come() || has_failed_; }, is_crowded_) && !has_failed_) return;
  std::unique_lock lock(mutex_);
  Sleep(lock, self, has_come, [&] {
    return fmt::format("{} in a collective{}", seats_[other].name, waiters_[other].has_left ? ", which has ended" : "");
  });
}

// A waiter says that it sleeps before it looks at the mailbox, and this looks at the waiter after the mailbox has
// changed. Both are sequentially consistent, so one of the two sees the other.
void Rendezvous::Wake(int64_t participant) {
  if (!waiters_[participant].is_asleep) return;
  const std::lock_guard lock(mutex_);
  waiters_[participant].wakeup.notify_one();
}

void Rendezvous::Send(int self, int64_t channel, std::vector<std::byte> message, size_t capacity) {
  std::unique_lock lock(mutex_);
  auto& queue = channels_[channel];
  Sleep(
      lock, self, [&] { return capacity == 0 || queue.size() < capacity; }, [] { return "room to send a value"; });
  queue.push_back(std::move(message));
  WakeAll();
}

std::vector<std::byte> Rendezvous::Receive(int self, int64_t channel) {
  std::unique_lock lock(mutex_);
  auto& queue = channels_[channel];
  Sleep(
      lock, self, [&] { return !queue.empty(); }, [] { return "a value that no device sends"; });
  std::vector<std::byte> message = std::move(queue.front());
  queue.pop_front();
  waiters_[self].bytes_received += std::ssize(message);
  WakeAll();
  return message;
}

void Rendezvous::Sleep(std::unique_lock<std::mutex>& lock, int self, std::function<bool()> condition,
                       std::function<std::string()> reason) {
  Waiter& waiter = waiters_[self];
  waiter.condition = std::move(condition);
  waiter.reason = std::move(reason);
  waiter.is_asleep = true;
  while (!failure_ && !waiter.condition()) {
    FailIfStuck();
    if (!failure_) waiter.wakeup.wait(lock);
  }
  waiter.is_asleep = false;
  if (failure_) throw Error(*failure_);
}

void Rendezvous::WakeAll() {
  for (Waiter& waiter : waiters_) {
    if (waiter.is_asleep && (failure_ || waiter.condition())) waiter.wakeup.notify_one();
  }
}

void Rendezvous::Fail(Error cause) {
  if (failure_) return;
  failure_ = std::move(cause);
  has_failed_ = true;
  WakeAll();
  if (transport_ != nullptr) transport_->Fail(*failure_);
}

// Only a participant that is awake can change what the others wait for.
void Rendezvous::FailIfStuck() {
  const auto can_go_on = [&](size_t i) {
    return IsHere(i) && !waiters_[i].has_left && (!waiters_[i].is_asleep || waiters_[i].condition());
  };
  for (size_t i = 0; i < waiters_.size(); ++i) {
    if (can_go_on(i)) return;
  }
  constexpr size_t kMaxNamed = 4;
  std::vector<std::string> waits;
  for (size_t i = 0; i < waiters_.size() && waits.size() < kMaxNamed; ++i) {
    if (waiters_[i].is_asleep) waits.push_back(fmt::format("{} waits for {}", seats_[i].name, waiters_[i].reason()));
  }
  if (waits.empty()) return;
  Fail(FailedPrecondition("no device can go on: {}", fmt::join(waits, "; "))
           .WithAdvice("Give every receive a send, and have all the devices of a group run the same collectives."));
}

void Rendezvous::Leave(int self, std::optional<Error> failure) {
  const std::lock_guard lock(mutex_);
  waiters_[self].has_left = true;
  const std::string& name = seats_[self].name;
  if (failure) Fail(failure->summary().starts_with(name + " ") ? *failure : failure->WithContext(name));
  if (!failure_) FailIfStuck();
}

int64_t Rendezvous::bytes_moved() const {
  int64_t bytes = 0;
  for (const Waiter& waiter : waiters_) bytes += waiter.bytes_received;
  return bytes;
}

void Rendezvous::Reset() {
  channels_.clear();
  for (Waiter& waiter : waiters_) {
    waiter.bytes_received = 0;
    waiter.has_left = false;
  }
}

}  // namespace berth
