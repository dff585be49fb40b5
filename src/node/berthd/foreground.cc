#include "node/berthd/foreground.h"

namespace berth::node {
namespace {

constexpr int kAttempts = 7;
constexpr seconds kReleasePatience(20);

}  // namespace

Foreground::Foreground(const Site& site, FileLock lock, const NodeConfig& config, const Signals& signals)
    : agent_(site, std::move(lock), config, [this](const ResourceStatus& status) { Observe(status); }) {
  agent_.events().OnReadable(signals.descriptor(), [this, &signals] {
    while (const std::optional<int> number = signals.Next()) OnSignal(*number);
  });
}

void Foreground::OnSignal(int number) {
  if (signal_ == 0) signal_ = number;
  if (++signal_count_ == 2) agent_.Hurry();
  if (signal_count_ == 3) failure_ = FailedPrecondition("interrupted before everything was released");
}

void Foreground::Observe(const ResourceStatus& status) {
  const std::string key = status.resource->identity().key();
  std::string news;
  if (status.error) {
    const ErrorCode code = status.error->code();
    const Clock::duration waited = Clock::now() - failing_since_.try_emplace(key, Clock::now()).first->second;
    bool goes_on = waited < kReleasePatience || status.failures < 3;
    if (status.is_wanted) {
      // Trouble with a volume that a pod is already using is the pod's to notice.
      goes_on = ever_ready_.contains(key) || (code == ErrorCode::kNotFound && waited < patience_) ||
                (code == ErrorCode::kSystem && status.failures < kAttempts);
    }
    if (!goes_on && !failure_) failure_ = status.error;
    if (goes_on && code != ErrorCode::kSystem) news = "waiting: " + status.error->summary();
  } else if (status.state == State::kUncertain) {
    news = fmt::format("{}: waiting for {}", key, status.waiting_for);
    if (key.starts_with("pod ") && !status.is_wanted) news = fmt::format("{} is stopping; Ctrl-C kills it", key);
  } else {
    failing_since_.erase(key);
    ever_ready_.insert(key);
  }
  if (!news.empty() && std::exchange(last_said_[key], news) != news) fmt::print(stderr, "berth: {}\n", news);
}

void Foreground::Run(const Pods& pods, Clock::duration patience) {
  patience_ = patience;
  agent_.SetPods(pods);
  agent_.RunUntil([&] { return failure_ || signal_ != 0 || !agent_.has_unfinished_pods(); });
  if (failure_) throw *std::exchange(failure_, std::nullopt);
}

void Foreground::Release() {
  failing_since_.clear();
  // From here on a signal hurries, as a second one does.
  signal_count_ = std::max(signal_count_, 1);
  agent_.ReleaseAll();
  const Reconciler& reconciler = agent_.reconciler();
  // One that fails does not keep the others from being released.
  agent_.RunUntil(
      [&] { return reconciler.is_empty() || signal_count_ >= 3 || (failure_ && !reconciler.is_working()); });
  if (reconciler.is_empty()) return;
  throw failure_->WithAdvice(
      fmt::format("{} Then run `berth down --state-dir {}`.", failure_->advice(), agent_.site().state_folder.string()));
}

std::vector<Error> ReleaseAbandoned(const Path& state_folder, bool includes_daemon, const Signals& signals) {
  std::vector<Error> failures;
  for (const Site& site : SitesIn(state_folder)) {
    if (!site.is_foreground() && !(includes_daemon && site == Site::ForDaemon(state_folder))) continue;
    try {
      FileLock lock = site.TryLock();
      if (!lock) continue;
      Foreground foreground(site, std::move(lock), NodeConfig(), signals);
      foreground.Release();
      site.Close();
      if (foreground.signal() != 0) kill(getpid(), foreground.signal());  // It was meant for the caller too.
    } catch (const Error& error) {
      failures.push_back(error);
    }
  }
  return failures;
}

}  // namespace berth::node
