#pragma once

#include <atomic>
#include <functional>

namespace primd::internal {

// Has up to so many other threads each call `work` once. A thread takes longer to start than to
// copy a megabyte, so the process keeps those of earlier crews until they have been idle a while.
class Crew {
 public:
  Crew(int threads, std::function<void()> work);
  // Waits for the threads that have begun. No more begin.
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  // Whether the calling thread is one of any crew's.
  static bool HasThisThread();

 private:
  static void Serve();

  const std::function<void()> work_;
  std::atomic<int> working_ = 0;
};

}  // namespace primd::internal
