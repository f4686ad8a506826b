#include "client/cpp/chunking/crew.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "client/cpp/transport/await.h"

namespace primd::internal {
namespace {

constexpr std::chrono::seconds kLongestIdle(1);

struct Pool {
  std::mutex mutex;
  std::condition_variable wanted;
  std::condition_variable finished;
  std::deque<Crew*> vacancies;  // One for each thread that a crew still wants.
  size_t idle = 0;
};

Pool& ThePool() {
  static Pool& pool = *new Pool();  // Its threads may outlive main.
  return pool;
}

thread_local bool is_in_crew = false;

}  // namespace

Crew::Crew(int threads, std::function<void()> work) : work_(std::move(work)) {
  Pool& pool = ThePool();
  {
    const std::scoped_lock lock(pool.mutex);
    for (; pool.idle < pool.vacancies.size() + threads; ++pool.idle) std::thread(Serve).detach();
    pool.vacancies.insert(pool.vacancies.end(), threads, this);
  }
  for (int i = 0; i < threads; ++i) pool.wanted.notify_one();
}

Crew::~Crew() {
  Pool& pool = ThePool();
  std::unique_lock lock(pool.mutex);
  std::erase(pool.vacancies, this);
  lock.unlock();
  const auto has_finished = [this] { return working_ == 0; };
  static Spinner spinner;
  if (spinner.Until(has_finished)) return;
  lock.lock();
  pool.finished.wait(lock, has_finished);
}

bool Crew::HasThisThread() { return is_in_crew; }

void Crew::Serve() {
  is_in_crew = true;
  Pool& pool = ThePool();
  std::unique_lock lock(pool.mutex);
  while (pool.wanted.wait_for(lock, kLongestIdle, [&] { return !pool.vacancies.empty(); })) {
    Crew& crew = *pool.vacancies.front();
    pool.vacancies.pop_front();
    --pool.idle;
    ++crew.working_;
    lock.unlock();
    crew.work_();
    lock.lock();
    ++pool.idle;
    if (--crew.working_ == 0) pool.finished.notify_all();
  }
  --pool.idle;
}

}  // namespace primd::internal
