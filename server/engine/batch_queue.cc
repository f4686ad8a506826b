#include "server/engine/batch_queue.h"

#include <algorithm>

namespace primd::engine {

Turn::Turn(Job* owner, const plan::Chain* steps) : job(owner), chain(steps) {
  for (const plan::Step& step : *chain) {
    kernels.push_back(step.Kernel());
    bytes += std::max(step.StagedBytes(), step.MovedBytes());
  }
}

void BatchQueue::Push(const Turn& turn) {
  by_kernel_[turn.kernels].push_back({turn, arrivals_++});
  ++size_;
}

std::vector<Turn> BatchQueue::TakeBatch() {
  const auto oldest = std::ranges::min_element(
      by_kernel_, {}, [](const auto& kernel) { return kernel.second.front().arrival; });
  std::deque<Entry>& line = oldest->second;

  std::vector<Turn> batch;
  uint64_t bytes = 0;
  do {
    batch.push_back(line.front().turn);
    bytes += line.front().turn.bytes;
    line.pop_front();
  } while (!line.empty() && batch.size() < limits_.jobs &&
           bytes + line.front().turn.bytes <= limits_.bytes);

  if (line.empty()) by_kernel_.erase(oldest);
  size_ -= batch.size();
  return batch;
}

}  // namespace primd::engine
