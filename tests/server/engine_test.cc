#include "server/engine/engine.h"

#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <list>
#include <thread>

#include "tests/server/test_job.h"
#include "tests/support/fake_device.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using namespace std::chrono_literals;
using engine::Clock;

class Engine : public testing::Test {
 protected:
  void Start(engine::Engine::Options options = {.lanes = 1}) {
    options.now = [this] { return now_.load(); };
    options.on_device_failure = [this](const absl::Status&) { ++failures_; };
    engine_ = ValueOf(engine::Engine::Create(device_, std::move(options)));
  }

  void TearDown() override {
    device_.ReleaseAll();
    if (engine_) engine_->Drain();
  }

  template <typename... Arguments>
  TestJob& Submit(const Arguments&... arguments) {
    engine_->Submit(jobs_.emplace_back(arguments...));
    return jobs_.back();
  }

  // Gives an idle lane a job to be busy with, as batch `number`.
  TestJob& Occupy(size_t number = 0) {
    TestJob& job = Submit("first");
    device_.AwaitBatch(number);
    return job;
  }

  void Advance(Clock::duration by) { now_ = now_.load() + by; }

  FakeDevice device_;
  std::atomic<Clock::time_point> now_{};
  std::atomic<int> failures_ = 0;
  std::unique_ptr<engine::Engine> engine_;
  std::list<TestJob> jobs_;
};

TEST_F(Engine, NeedsALane) {
  EXPECT_THAT(engine::Engine::Create(device_, {.lanes = 0}), FailsWith(kInvalidArgument, "lane"));
}

TEST_F(Engine, RunsAtOnceWhenIdleAndFusesWhatPilesUp) {
  Start();
  const TestJob& first = Occupy();  // The clock never moves, so no timer started it.
  const TestJob& second = Submit("second");
  const TestJob& third = Submit("the third");
  EXPECT_EQ(engine_->waiting(), 2);
  Advance(3s);
  device_.Release(0);
  EXPECT_EQ(device_.AwaitBatch(1), 2);
  Advance(5s);
  device_.Release(1);

  EXPECT_EQ(first.echo(), "first");
  EXPECT_EQ(second.echo(), "second");
  EXPECT_EQ(third.echo(), "the third");
  const engine::Execution execution = ValueOf(third.result()).execution;
  EXPECT_EQ(execution.batch_size, 2);
  EXPECT_EQ(execution.queue_time, 3s);
  EXPECT_EQ(execution.run_time, 5s);
}

TEST_F(Engine, ALaterBatchMayFinishFirst) {
  Start({.lanes = 2});
  const TestJob& slow = Occupy();
  const TestJob& quick = Submit("quick");
  device_.Release(1);
  EXPECT_EQ(quick.echo(), "quick");
  EXPECT_FALSE(slow.finished());
}

TEST_F(Engine, DropsWaitingJobsThatNobodyWants) {
  Start();
  Occupy();
  TestJob& cancelled = Submit();
  const TestJob& expired = Submit("late", kernels::ScanOp::kMax, now_.load() + 1s);
  const TestJob& wanted = Submit("wanted", kernels::ScanOp::kMax, now_.load() + 2s);
  cancelled.Cancel();
  Advance(1s);
  device_.ReleaseAll();

  EXPECT_THAT(cancelled.result(), FailsWith(kCancelled, "cancelled"));
  EXPECT_THAT(expired.result(), FailsWith(kDeadlineExceeded, "deadline"));
  EXPECT_EQ(wanted.echo(), "wanted");
  EXPECT_EQ(device_.AwaitBatch(1), 1);
}

TEST_F(Engine, ACancelledJobLivesUntilItsBatchEnds) {
  Start();
  TestJob& job = Occupy();
  job.Cancel();
  EXPECT_FALSE(job.finished());
  device_.Release(0);
  EXPECT_THAT(job.result(), FailsWith(kCancelled, "cancelled"));
}

TEST_F(Engine, AFullQueueRefusesAtOnceUntilAJobIsDestroyed) {
  Start({.lanes = 1, .max_load = {.requests = 1, .bytes = 1000}});
  device_.ReleaseAll();
  EXPECT_EQ(Submit("done").echo(), "done");  // But its reply has not left.
  const TestJob& refused = Submit();
  ASSERT_TRUE(refused.finished());
  EXPECT_THAT(refused.result(), FailsWith(kResourceExhausted, "max_queued_requests is 1"));
  EXPECT_EQ(plan::ReasonOf(refused.result().status()), "QUEUE_FULL");

  jobs_.clear();
  EXPECT_EQ(engine_->load().bytes, 0);
  EXPECT_EQ(Submit("next").echo(), "next");
}

TEST_F(Engine, TellsAFullBudgetFromOneThatIsTooSmall) {
  Start({.lanes = 1, .max_load = {.requests = 10, .bytes = 1000}});
  Submit(std::string(500, 'x'));  // With its reply, exactly the budget.
  EXPECT_EQ(engine_->load().bytes, 1000);
  EXPECT_THAT(Submit("x").result(), FailsWith(kResourceExhausted, "a retry may help"));
  EXPECT_THAT(Submit(std::string(501, 'x')).result(),
              FailsWith(kResourceExhausted, "a retry will not help"));
}

TEST_F(Engine, RunningOutOfMemoryFailsOnlyTheJobThatDoesNotFit) {
  Start();
  Occupy();
  const TestJob& greedy = Submit("greedy");
  const TestJob& modest = Submit("modest");
  device_.Release(0);
  device_.Release(1, absl::ResourceExhaustedError("together"));
  device_.Release(2, absl::ResourceExhaustedError("alone"));
  device_.Release(3);

  EXPECT_THAT(greedy.result(), FailsWith(kResourceExhausted, "alone"));
  EXPECT_EQ(modest.echo(), "modest");
  EXPECT_TRUE(engine_->health().ok());
}

TEST_F(Engine, ALostDeviceFailsEveryJobWithTheFirstCause) {
  Start({.lanes = 2});
  const TestJob& first = Occupy(0);
  const TestJob& second = Occupy(1);
  const TestJob& waiting = Submit();
  device_.Release(0, absl::InternalError("illegal address"));
  const auto lost = FailsWith(kUnavailable, "fake failed: illegal address");
  EXPECT_THAT(first.result(), lost);
  device_.Release(1, absl::InternalError("an echo of it"));

  EXPECT_THAT(second.result(), lost);
  EXPECT_THAT(waiting.result(), lost);
  EXPECT_THAT(Submit().result(), lost);
  EXPECT_THAT(engine_->health(), lost);
  EXPECT_EQ(failures_, 1);
  EXPECT_EQ(device_.batches_started(), 2);
}

TEST_F(Engine, DrainingFinishesWhatWasAcceptedAndRefusesTheRest) {
  Start();
  Occupy();
  const TestJob& accepted = Submit("accepted");
  const std::jthread drain([this] { engine_->Drain(); });
  while (!Submit().finished()) std::this_thread::yield();
  EXPECT_THAT(jobs_.back().result(), FailsWith(kUnavailable, "shutting down"));
  device_.ReleaseAll();
  EXPECT_EQ(accepted.echo(), "accepted");
}

TEST(EngineUnderStress, EveryJobFinishesOnceWithItsOwnAnswer) {
  std::atomic<uint64_t> batches = 0;
  FakeDevice device([&](std::span<const engine::Task>) {
    const uint64_t draw = Random(++batches)();
    for (uint64_t i = 0; i < draw % 4; ++i) std::this_thread::yield();
    return draw % 7 == 0 ? absl::ResourceExhaustedError("no room") : absl::OkStatus();
  });
  const auto engine =
      ValueOf(engine::Engine::Create(device, {.max_load = {.requests = 64, .bytes = 1 << 20}}));

  std::atomic<int> answered = 0;
  const auto client = [&](uint64_t seed) {
    Random random(seed);
    for (int round = 0; round < 100; ++round) {
      std::list<std::pair<std::string, TestJob>> jobs;
      for (int i = 0; i < 20; ++i) {
        const std::string text = RandomBytes(random, Between(random, 0, 100));
        TestJob& job = jobs.emplace_back(text, text).second;
        engine->Submit(job);
        if (random() % 5 == 0) job.Cancel();
      }
      for (const auto& [text, job] : jobs) {
        if (!job.result().ok()) {
          EXPECT_THAT(job.result().status().code(), testing::AnyOf(kCancelled, kResourceExhausted));
          continue;
        }
        EXPECT_EQ(job.echo(), text);
        ++answered;
      }
    }
  };
  {
    std::array<std::jthread, 4> clients;
    for (size_t i = 0; i < clients.size(); ++i) clients[i] = std::jthread(client, i);
  }
  EXPECT_GT(answered, 0);
  EXPECT_EQ(engine->load().requests, 0);
  EXPECT_EQ(engine->load().bytes, 0);
}

}  // namespace
}  // namespace primd::test
