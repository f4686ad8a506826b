// Random writes, operations, reads, deletes and cancellations, all in flight at once, against a
// model that does them one by one in the order of their arrival.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <numeric>
#include <thread>

#include "server/device/devices.h"
#include "server/engine/fleet.h"
#include "server/ops/histogram/accumulators.h"
#include "server/ops/histogram/histogram.h"
#include "server/ops/memcpy/memcpy.h"
#include "server/ops/transfer/transfer.h"
#include "tests/server/engine/test_job.h"
#include "tests/support/fake_device.h"
#include "tests/support/gpu.h"
#include "tests/support/histograms.h"
#include "tests/support/reference.h"

namespace primd::test {
namespace {

constexpr uint64_t kLength = 3000;
constexpr uint64_t kBins = 4;  // Of 64 byte values each.
constexpr const char* kTenant = "default";

// The bytes of each array. For an accumulator, the samples that it has been given.
using Model = std::map<uint64_t, std::string>;

struct Request {
  std::unique_ptr<plan::Plan> plan = std::make_unique<plan::Plan>(plan::Limits());
  plan::Result* answer = nullptr;
  // Does to the model what the request does, and gives the answer.
  std::function<std::string(Model&)> apply;
};

std::string Sums(std::string bytes) {
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  return bytes;
}

std::string Counts(const std::string& samples) {
  Numbers counts(kBins);
  for (const char sample : samples) ++counts[static_cast<uint8_t>(sample) / 64];
  return Encode(Type::kI64, counts);
}

class AgainstAModel : public testing::TestWithParam<std::string> {
 protected:
  struct Arrival {
    explicit Arrival(Request request)
        : answer(request.answer), apply(std::move(request.apply)), job(std::move(request.plan)) {}
    plan::Result* answer;
    std::function<std::string(Model&)> apply;
    TestJob job;
  };

  void SetUp() override {
    absl::StatusOr<std::unique_ptr<engine::Device>> device = device::OpenCpu();
    if (GetParam() == "cuda") device = device::OpenCuda(0);
    if (GetParam() == "fake") {
      device = std::make_unique<FakeDevice>([this](engine::Batch) {
        std::this_thread::sleep_for(std::chrono::microseconds(Random(++batches_)() % 100));
        return absl::OkStatus();
      });
    }
    if (absl::IsNotFound(device.status())) {
      SkipWithoutGpu(std::string(device.status().message()));
      return;
    }
    device_ = ValueOf(std::move(device));
    fleet_ =
        ValueOf(engine::Fleet::Create({device_.get()}, {{.lanes = 4, .max_piece_bytes = 1000}}));
  }

  template <typename Kind>
  arrays::Handle Make(const Kind::Arguments& arguments, const std::string& contents) {
    auto plan = std::make_unique<plan::Plan>(plan::Limits());
    const Kind* operation = ValueOf(plan->Add<Kind>(arguments));
    TestJob job(std::move(plan));
    fleet_->Submit(job);
    ValueOf(job.result());
    job.plan().Commit(store_);
    arrays::Handle handle = store_.HandleOf(*operation->results()[0]->value->array);
    model_[handle.id] = contents;
    return handle;
  }
  arrays::Handle MakeZeros() {
    return Make<plan::Create>({Type::kU8, {kLength}}, std::string(kLength, '\0'));
  }

  plan::Operand Slice(const arrays::Handle& handle, uint64_t offset,
                      std::optional<uint64_t> count) {
    return ValueOf(plan::OperandFromSlice(
        {"slice"}, {ValueOf(store_.Find(kTenant, handle)).array, offset, count}));
  }

  Request Draw(Random& random) {
    const size_t first = random() % arrays_.size();
    const uint64_t a = arrays_[first].id;
    const arrays::Handle& other =
        arrays_[(first + 1 + random() % (arrays_.size() - 1)) % arrays_.size()];
    const uint64_t b = other.id;
    const uint64_t at = Between(random, 0, kLength);
    const uint64_t count = Between(random, 0, kLength - at);
    const plan::Operand in_a = Slice(arrays_[first], at, count);
    const plan::Operand in_b = Slice(other, at, count);
    const plan::Operand accumulator = Slice(accumulator_, 0, std::nullopt);
    const uint64_t sum = accumulator_.id;

    Request request;
    plan::Plan& plan = *request.plan;
    const auto answer = [&](const auto& added) { request.answer = ValueOf(added)->results()[0]; };
    switch (random() % 7) {
      case 0: {
        const std::string bytes = RandomBytes(random, count);
        ValueOf(plan.Add<plan::Transfer>({MakeOperand(Type::kU8, bytes), plan::Into{in_a}}));
        request.apply = [=](Model& model) {
          return model[a].replace(at, count, bytes).substr(0, 0);
        };
        break;
      }
      case 1:
        answer(plan.Add<plan::Transfer>({in_a, plan::ToResponse{}}));
        request.apply = [=](Model& model) { return model[a].substr(at, count); };
        break;
      case 2:
        ValueOf(plan.Add<plan::Scan>({.input = in_a, .output_to = plan::Into{in_a}}));
        request.apply = [=](Model& model) {
          return model[a].replace(at, count, Sums(model[a].substr(at, count))).substr(0, 0);
        };
        break;
      case 3:
        ValueOf(plan.Add<plan::Fill>({accumulator, {{in_a}}}));
        request.apply = [=](Model& model) {
          return model[sum].append(model[a], at, count).substr(0, 0);
        };
        break;
      case 4:
        answer(plan.Add<plan::Snapshot>({accumulator}));
        request.apply = [=](Model& model) { return Counts(model[sum]); };
        break;
      case 5: {  // Swaps the halves of a slice into another array.
        const std::vector<Copy> halves = {{count / 2, count - count / 2, 0}, {0, count / 2, 0}};
        ValueOf(plan.Add<plan::Memcpy>(
            {.source = in_a,
             .selection = plan::ByteRanges{MakeOperand(Type::kU32, Column(halves, &Copy::from)),
                                           MakeOperand(Type::kU32, Column(halves, &Copy::size))},
             .output_to = plan::Into{in_b}}));
        request.apply = [=](Model& model) {
          const std::string from = model[a].substr(at, count);
          return model[b]
              .replace(at, count, from.substr(count / 2) + from.substr(0, count / 2))
              .substr(0, 0);
        };
        break;
      }
      default:  // Two steps, of which the second reads the first.
        ValueOf(plan.Add<plan::Scan>({.input = in_a, .output_to = plan::Into{in_b}}));
        answer(plan.Add<plan::Histogram>(
            OneAxis(ValueOf(plan.EarlierResult("sums", 0, "")), {kBins, {{0, 256}}})));
        request.apply = [=](Model& model) {
          return Counts(
              model[b].replace(at, count, Sums(model[a].substr(at, count))).substr(at, count));
        };
    }
    return request;
  }

  void Client(uint64_t seed) {
    Random random(seed);
    for (int i = 0; i < 150; ++i) {
      std::unique_lock lock(mutex_);
      if (random() % 30 == 0) {
        arrays::Handle& doomed = arrays_[random() % arrays_.size()];
        ExpectOk(store_.Delete(kTenant, doomed, false).status());
        doomed = MakeZeros();
      }
      TestJob& job = arrivals_.emplace_back(Draw(random)).job;
      fleet_->Submit(job);
      lock.unlock();
      if (random() % 2 == 0) std::this_thread::yield();
      if (random() % 5 == 0) job.Cancel();
      if (random() % 8 == 0) job.result();
    }
  }

  std::atomic<uint64_t> batches_ = 0;
  std::unique_ptr<engine::Device> device_;
  std::unique_ptr<engine::Fleet> fleet_;
  arrays::Store store_{{"instance"}};
  std::mutex mutex_;  // Makes the order of arrival known.
  Model model_;
  std::vector<arrays::Handle> arrays_;
  arrays::Handle accumulator_;
  std::list<Arrival> arrivals_;
};
INSTANTIATE_TEST_SUITE_P(On, AgainstAModel, testing::Values("fake", "cpu", "cuda"),
                         [](const auto& device) { return device.param; });

TEST_P(AgainstAModel, ConcurrentRequestsActAsIfOneByOne) {
  for (uint64_t seed = 0; seed < 5; ++seed) {
    arrays_ = {MakeZeros(), MakeZeros(), MakeZeros(), MakeZeros()};
    accumulator_ = Make<plan::Histogram>({.samples = {{MakeOperand(Type::kU8, Numbers())}},
                                          .bins = {{kBins, {{0, 256}}}},
                                          .new_accumulator = plan::ToNewArray()},
                                         "");
    {
      std::array<std::jthread, 4> clients;
      for (size_t i = 0; i < clients.size(); ++i)
        clients[i] = std::jthread([=, this] { Client(4 * seed + i); });
    }

    int answers = 0;
    for (Arrival& arrival : arrivals_) {
      const absl::Status status = arrival.job.result().status();
      EXPECT_TRUE(status.ok() || absl::IsCancelled(status)) << status;
      // A cancelled request has done all its writing, or none.
      if (!status.ok() && !arrival.job.plan().has_written()) continue;
      const std::string expected = arrival.apply(model_);
      if (!status.ok() || arrival.answer == nullptr) continue;
      EXPECT_TRUE(SameBytes(arrival.answer->TakeBytes(), expected)) << "seed " << seed;
      ++answers;
    }
    EXPECT_GT(answers, 100);

    arrivals_.clear();
    arrays_.push_back(accumulator_);
    for (const arrays::Handle& handle : arrays_)
      ExpectOk(store_.Delete(kTenant, handle, false).status());
    EXPECT_EQ(fleet_->engines()[0]->heap().bytes().used(), 0);
  }
}

}  // namespace
}  // namespace primd::test
