#include "node/agent/reconciler.h"

#include <gtest/gtest.h>
#include <poll.h>

#include <future>
#include <mutex>
#include <random>

#include "tests/support/scratch_folder.h"

namespace berth::node {
namespace {

// A model of a machine, which checks the order of what is done to it.
struct Machine {
  std::mutex mutex;
  std::mt19937 generator{1};
  int failures_left = 0;
  std::map<std::string, Identity> touched;
  std::set<std::string> complete;
  std::shared_future<void> hang;

  void MaybeFail() {
    if (failures_left > 0 && generator() % 3 == 0) {
      --failures_left;
      throw SystemError(EIO, "injected");
    }
  }
};

class ModelResource : public Resource {
 public:
  ModelResource(Identity identity, Machine& machine) : Resource(std::move(identity)), machine_(machine) {}

  void SetUp(const Progress& /*progress*/) override {
    if (identity().name.starts_with("hung")) machine_.hang.wait();
    const std::lock_guard lock(machine_.mutex);
    for (const std::string& need : identity().needs) EXPECT_TRUE(machine_.complete.contains(need)) << need;
    EXPECT_EQ(machine_.touched.emplace(identity().key(), identity()).first->second.version, identity().version);
    machine_.MaybeFail();
    machine_.complete.insert(identity().key());
  }

  void TearDown() override {
    const std::lock_guard lock(machine_.mutex);
    for (const auto& [key, other] : machine_.touched)
      EXPECT_EQ(std::ranges::count(other.needs, identity().key()), 0) << key;
    machine_.complete.erase(identity().key());
    machine_.MaybeFail();
    machine_.touched.erase(identity().key());
  }

  Json Record() const override { return {}; }

 private:
  Machine& machine_;
};

class ReconcilerTest : public testing::Test {
 protected:
  void Restart() {
    const auto restore = [&](Identity identity, const Json&) { return Make(std::move(identity)); };
    reconciler_.emplace(records_.path(), restore, [](const ResourceStatus&) {});
  }

  std::shared_ptr<Resource> Make(Identity identity) {
    return std::make_shared<ModelResource>(std::move(identity), machine_);
  }

  void RunUntil(const std::function<bool()>& is_done) {
    while (true) {
      const Deadline next = reconciler_->Step();
      if (is_done()) return;
      pollfd wake = {reconciler_->descriptor(), POLLIN};
      ASSERT_TRUE(poll(&wake, 1, next ? MillisecondsUntil(next) : 10'000) > 0 || next) << "nothing is going to happen";
    }
  }

  size_t CountReady() const {
    return std::ranges::count(reconciler_->Statuses(), State::kReady, &ResourceStatus::state);
  }

  void Settle(size_t count) {
    RunUntil(
        [&] { return !reconciler_->is_working() && CountReady() == count && reconciler_->Statuses().size() == count; });
  }

  Machine machine_;
  ScratchFolder records_;
  std::optional<Reconciler> reconciler_;
};

TEST_F(ReconcilerTest, ConvergesThroughChangesFailuresAndRestarts) {
  std::mt19937 generator(2);
  Restart();
  for (int round = 0; round < 40; ++round) {
    Reconciler::Resources wanted;
    std::set<std::string> keys;
    const std::array versions = {generator() % 2, generator() % 2};
    for (int user = 0; user < 4; ++user) {
      if (generator() % 3 == 0) continue;
      const size_t which = generator() % 2;
      const Identity volume = {"volume", std::to_string(which), std::to_string(versions[which])};
      const Identity mount = {"mount", std::to_string(user), volume.name + volume.version, {volume.key()}};
      wanted.insert(wanted.end(), {Make(volume), Make(mount)});
      keys.insert({volume.key(), mount.key()});
    }
    machine_.failures_left = 2;
    reconciler_->SetWanted(wanted);
    if (generator() % 2 == 0) {
      // Cut short: what has been started ends, and the next agent has only the records.
      reconciler_->Step();
      reconciler_->SetWanted({});
      RunUntil([&] { return !reconciler_->is_working(); });
      Restart();
      reconciler_->SetWanted(wanted);
    }
    Settle(keys.size());
    ASSERT_EQ(machine_.complete, keys);
    ASSERT_EQ(machine_.touched.size(), keys.size());
    ASSERT_EQ(ListStates(records_.path()).size(), keys.size());
  }
}

TEST_F(ReconcilerTest, HungWorkBlocksNoOther) {
  std::promise<void> release;
  machine_.hang = release.get_future();
  Restart();
  Reconciler::Resources wanted = {Make({"volume", "sound"})};
  for (int i = 0; i < 12; ++i) wanted.push_back(Make({"volume", fmt::format("hung{}", i)}));
  reconciler_->SetWanted(wanted);
  RunUntil([&] { return CountReady() == 1; });
  release.set_value();
  Settle(wanted.size());
}

TEST_F(ReconcilerTest, KeepsWhatItFindsWhileManifestsAreUnreadable) {
  Restart();
  reconciler_->SetWanted({Make({"volume", "a"})});
  Settle(1);
  Restart();
  reconciler_->SetWanted({}, /*keeps_restored=*/true);
  reconciler_->Step();
  EXPECT_FALSE(reconciler_->is_working());
  EXPECT_EQ(reconciler_->Statuses().at(0).state, State::kUncertain);
  reconciler_->SetWanted({});
  Settle(0);
  EXPECT_TRUE(machine_.touched.empty());
}

}  // namespace
}  // namespace berth::node
