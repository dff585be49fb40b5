#include "runtime/rendezvous.h"

#include <gmock/gmock.h>

#include <random>

#include "compile/core/communication.h"
#include "runtime/team.h"

namespace berth {
namespace {

using testing::HasSubstr;

// Runs each participant on a thread, and returns the summary of the run's failure, if it has one.
std::string Meet(int count, absl::FunctionRef<void(Rendezvous&, int)> participate) {
  std::vector<Rendezvous::Seat> seats(count);
  for (int i = 0; i < count; ++i) seats[i].name = fmt::format("cpu:{}", i);
  Rendezvous rendezvous(seats, nullptr);
  RunAsTeam(count, [&](size_t self) {
    std::optional<Error> failure;
    try {
      participate(rendezvous, static_cast<int>(self));
    } catch (const Error& error) {
      failure = error;
    }
    rendezvous.Leave(static_cast<int>(self), failure);
  });
  return rendezvous.failure() ? rendezvous.failure()->summary() : "";
}

Exchange AllToAll(int count) {
  Exchange exchange;
  for (int i = 0; i < count * count; ++i) exchange.sources.push_back(i % count);
  for (int i = 0; i < count; ++i) exchange.pieces.push_back(i);
  return exchange;
}

// Each piece says where it is from, whom it is for and which round it belongs to.
void DealAndCheck(Rendezvous& rendezvous, int self, int count, int round) {
  std::vector<int> pieces(count);
  std::vector<int> got(count);
  for (int reader = 0; reader < count; ++reader) pieces[reader] = (round * count + self) * count + reader;
  rendezvous.Swap(self, AllToAll(count), std::as_bytes(std::span(pieces)).data(),
                  std::as_writable_bytes(std::span(got)).data(), sizeof(int));
  for (int source = 0; source < count; ++source) EXPECT_EQ(got[source], (round * count + source) * count + self);
}

TEST(Rendezvous, KeepsRoundsApartWithMoreParticipantsThanCores) {
  constexpr int kCount = 16;
  EXPECT_EQ(Meet(kCount,
                 [](Rendezvous& rendezvous, int self) {
                   for (int round = 0; round < 30; ++round) DealAndCheck(rendezvous, self, kCount, round);
                 }),
            "");
}

TEST(Rendezvous, AFailureAtAnyRoundEndsEveryoneWithItsCause) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const int culprit = static_cast<int>(random() % 4);
    const int last_round = static_cast<int>(random() % 5);
    const std::string failure = Meet(4, [&](Rendezvous& rendezvous, int self) {
      for (int round = 0; self != culprit || round < last_round; ++round) DealAndCheck(rendezvous, self, 4, round);
      throw ResourceExhausted("no memory");
    });
    EXPECT_EQ(failure, fmt::format("cpu:{}: no memory", culprit));
  }
}

TEST(Rendezvous, AChannelKeepsItsOrderUnderAnyCapacity) {
  for (const size_t capacity : {0, 1, 4}) {
    const std::string failure = Meet(2, [&](Rendezvous& rendezvous, int self) {
      for (int i = 0; i < 100; ++i) {
        const std::vector message = {static_cast<std::byte>(i)};
        if (self == 0) {
          rendezvous.Send(self, 7, message, capacity);
        } else {
          EXPECT_EQ(rendezvous.Receive(self, 7), message);
        }
      }
    });
    EXPECT_EQ(failure, "");
  }
}

TEST(Rendezvous, AMissingSenderIsAnError) {
  const auto only_one_receives = [](Rendezvous& rendezvous, int self) {
    if (self == 1) rendezvous.Receive(self, 7);
  };
  EXPECT_THAT(Meet(3, only_one_receives), HasSubstr("cpu:1 waits for a value that no device sends"));
  const auto all_receive_first = [](Rendezvous& rendezvous, int self) {
    rendezvous.Send(self, 1 - self, rendezvous.Receive(self, self), 0);
  };
  EXPECT_THAT(Meet(2, all_receive_first), HasSubstr("no device can go on"));
}

TEST(Rendezvous, CollectivesOfDifferentSizesAreAnError) {
  const auto swap_own_size = [](Rendezvous& rendezvous, int self) {
    std::vector<std::byte> mine(8);
    std::vector<std::byte> theirs(8);
    rendezvous.Swap(self, {{1, 0}, {0, 0}}, mine.data(), theirs.data(), 4 + 4 * self);
  };
  EXPECT_THAT(Meet(2, swap_own_size), HasSubstr("has come to another collective"));
}

TEST(Team, AMemberCanStartATeamOfItsOwn) {
  std::atomic<int> calls = 0;
  RunAsTeam(3, [&](size_t /*outer*/) { RunAsTeam(3, [&](size_t /*inner*/) { ++calls; }); });
  EXPECT_EQ(calls, 9);
}

}  // namespace
}  // namespace berth
