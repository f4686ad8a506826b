#include "client/cpp/transport/await.h"

#include <chrono>
#include <thread>

namespace primd::internal {
namespace {

// About as long as a short call takes.
constexpr std::chrono::microseconds kLongestSpin(1500);
// A system call leaves the thread's own code slower afterwards, so a brief wait makes none.
constexpr std::chrono::microseconds kSpinWithoutYielding(50);
constexpr unsigned kLeastCoresToSpin = 8;

// Leaves the core to its other thread for a moment.
void Relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

void Signal::Set() {
  const std::scoped_lock lock(mutex_);
  set_ = true;
  changed_.notify_one();
}

void Signal::Await(const CallSettings& settings) {
  if (settings.on_wait) settings.on_wait();
  static Spinner spinner;
  if (set_ || spinner.Until([this] { return set_.load(); })) return;
  std::unique_lock lock(mutex_);
  settings.Wait(lock, changed_, [this] { return set_.load(); });
}

bool Spinner::Until(absl::FunctionRef<bool()> done) {
  static const bool has_cores = std::thread::hardware_concurrency() >= kLeastCoresToSpin;
  if (!has_cores || spinning_.exchange(true)) return false;
  const auto start = std::chrono::steady_clock::now();
  bool is_done = done();
  for (auto now = start; !is_done && now < start + kLongestSpin;
       now = std::chrono::steady_clock::now()) {
    now < start + kSpinWithoutYielding ? Relax() : std::this_thread::yield();
    is_done = done();
  }
  spinning_ = false;
  return is_done;
}

}  // namespace primd::internal
