#include <gmock/gmock.h>

#include <array>
#include <atomic>
#include <list>
#include <thread>

#include "server/ops/histogram/histogram.h"
#include "tests/server/engine/engine_fixture.h"
#include "tests/support/histograms.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;
using namespace std::chrono_literals;

TEST_F(Engine, NeedsALane) {
  EXPECT_THAT(engine::Fleet::Create({&device_}, {{.lanes = 0}}),
              FailsWith(kInvalidArgument, "lane"));
}

TEST_F(Engine, RunsAtOnceWhenIdleAndFusesWhatPilesUp) {
  Start();
  const TestJob& first = Occupy();  // The clock never moves, so no timer started it.
  const TestJob& second = Submit("second");
  const TestJob& third = Submit("the third");
  EXPECT_EQ(fleet_->engines()[0]->waiting(), 2);
  Advance(3s);
  device_.Release(0);
  EXPECT_EQ(device_.AwaitBatch(1), 2);
  Advance(5s);
  device_.Release(1);

  EXPECT_EQ(first.echo(), "first");
  EXPECT_EQ(second.echo(), "second");
  EXPECT_EQ(third.echo(), "the third");
  const engine::Execution execution = ValueOf(third.result());
  EXPECT_EQ(execution.batch_size, 2);
  EXPECT_EQ(execution.queue_time, 3s);
  EXPECT_EQ(execution.run_time, 5s);
}

TEST_F(Engine, ASubmitterRunsALoneJobButWaitsForNoOther) {
  Start({{.lanes = 2}});
  const auto submit = [this](const char* text) -> TestJob& {
    TestJob& job = jobs_.emplace_back(text);
    fleet_->Submit(std::array<engine::Job*, 1>{&job}, engine::Submitter::kMayRunIt);
    return job;
  };
  std::future<bool> ran_it =
      std::async(std::launch::async, [&] { return submit("lone").finished(); });
  device_.AwaitBatch(0);
  const TestJob& beside = submit("beside");  // It would hang here if it waited.
  device_.ReleaseAll();
  EXPECT_TRUE(ran_it.get());
  EXPECT_EQ(beside.echo(), "beside");
}

TEST_F(Engine, ALaterBatchMayFinishFirst) {
  Start({{.lanes = 2}});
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
  const TestJob& expired = Submit("late", now_.load() + 1s);
  const TestJob& wanted = Submit("wanted", now_.load() + 2s);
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
  Start({{.lanes = 1}, {.requests = 1, .bytes = 1000}});
  device_.ReleaseAll();
  EXPECT_EQ(Submit("done").echo(), "done");  // But its reply has not left.
  const TestJob& refused = Submit();
  ASSERT_TRUE(refused.finished());
  EXPECT_THAT(refused.result(), FailsWith(kResourceExhausted, "max_queued_requests is 1"));
  EXPECT_EQ(errors::ReasonOf(refused.result().status()), "QUEUE_FULL");

  jobs_.clear();
  EXPECT_EQ(fleet_->admission().load().bytes, 0);
  EXPECT_EQ(Submit("next").echo(), "next");
}

TEST_F(Engine, TellsAFullBudgetFromOneThatIsTooSmall) {
  Start({{.lanes = 1}, {.requests = 10, .bytes = 1000}});
  Submit(std::string(500, 'x'));  // With its reply, exactly the budget.
  EXPECT_EQ(fleet_->admission().load().bytes, 1000);
  EXPECT_THAT(Submit("x").result(), FailsWith(kResourceExhausted, "a retry may help"));
  EXPECT_THAT(Submit(std::string(501, 'x')).result(),
              FailsWith(kResourceExhausted, "a retry will not help"));
}

TEST_F(Engine, JobsThatComeTogetherAreEachChargedOrRefusedByThemselves) {
  static const tenants::Tenant kOther("other", 1);
  Start({{.lanes = 1}, {.requests = 10, .bytes = 1000}});
  const auto submit = [this](size_t first, size_t second, const tenants::Tenant& payer) {
    fleet_->Submit(std::array<engine::Job*, 2>{
        &jobs_.emplace_back(std::string(first, 'x')),
        &jobs_.emplace_back(std::string(second, 'x'), engine::Clock::time_point::max(), payer)});
  };
  const tenants::Pool& bytes = fleet_->admission().bytes();
  submit(10, 20, tenants::Tenant::Default());
  submit(30, 40, kOther);
  EXPECT_EQ(bytes.used(), 200);
  EXPECT_EQ(bytes.UsedBy(kOther), 80);
  submit(300, 101, tenants::Tenant::Default());
  EXPECT_THAT(jobs_.back().result(), FailsWith(kResourceExhausted, "(202 needed)"));
  EXPECT_EQ(bytes.used(), 800);

  device_.ReleaseAll();
  fleet_->Drain();
  submit(1, 2, tenants::Tenant::Default());
  jobs_.pop_front();
  EXPECT_EQ(bytes.used(), 780);
  EXPECT_EQ(fleet_->admission().load().requests, 4);
}

TEST_F(Engine, AJobThatTheDataSizesGrowsOnlyBeyondWhatItsMessageHolds) {
  Start();
  device_.ReleaseAll();
  const auto grown_to = [this](uint64_t message_bytes) {
    auto plan = std::make_unique<plan::Plan>(plan::Limits());
    ValueOf(plan->Add<plan::Histogram>(
        OneAxis(MakeOperand(Type::kU8, Numbers{99}), {.min_integers = 0})));
    return Submit(std::move(plan), engine::Clock::time_point::max(), message_bytes).grown_to();
  };
  EXPECT_GT(grown_to(10), 100 * sizeof(uint64_t));
  EXPECT_EQ(grown_to(1 << 20), 0);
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
  EXPECT_TRUE(fleet_->health().ok());
}

TEST_F(Engine, ALostDeviceFailsEveryJobWithTheFirstCause) {
  Start({{.lanes = 2}});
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
  EXPECT_THAT(fleet_->health(), lost);
  EXPECT_EQ(device_.batches_started(), 2);
}

TEST_F(Engine, DrainingFinishesWhatWasAcceptedAndRefusesTheRest) {
  Start();
  Occupy();
  const TestJob& accepted = Submit("accepted");
  const std::jthread drain([this] { fleet_->Drain(); });
  while (!Submit().finished()) std::this_thread::yield();
  EXPECT_THAT(jobs_.back().result(), FailsWith(kUnavailable, "shutting down"));
  device_.ReleaseAll();
  EXPECT_EQ(accepted.echo(), "accepted");
}

TEST_F(Engine, ASmallJobPassesBetweenThePiecesOfALargeOne) {
  Start({{.lanes = 1, .max_piece_bytes = 256}});
  const std::string text(1000, 'x');
  const TestJob& large = Submit(text);
  device_.AwaitBatch(0);
  const TestJob& small = Submit("small");
  device_.Release(0);
  device_.Release(1);
  EXPECT_EQ(small.echo(), "small");
  EXPECT_FALSE(large.finished());
  device_.ReleaseAll();
  EXPECT_EQ(large.echo(), text);
}

TEST_F(Engine, AJobWithoutArraysGoesToTheLeastBusyDevice) {
  Start({{.lanes = 1}}, /*devices=*/2);
  const TestJob& first = Occupy(0);
  const TestJob& second = Occupy(1);
  device_.ReleaseAll();
  EXPECT_NE(ValueOf(first.result()).device, ValueOf(second.result()).device);
  EXPECT_EQ(fleet_->engines()[1]->id(), "fake#2");
  EXPECT_EQ(fleet_->engines()[1]->heap().bytes().limit(), device_.info().memory_bytes / 5 * 2);
}

TEST(EngineUnderStress, EveryJobFinishesOnceWithItsOwnAnswer) {
  std::atomic<uint64_t> batches = 0;
  FakeDevice device([&](engine::Batch) {
    const uint64_t draw = Random(++batches)();
    for (uint64_t i = 0; i < draw % 4; ++i) std::this_thread::yield();
    return draw % 7 == 0 ? absl::ResourceExhaustedError("no room") : absl::OkStatus();
  });
  const auto engine =
      ValueOf(engine::Fleet::Create({&device}, {.max_load = {.requests = 64, .bytes = 1 << 20}}));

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
  EXPECT_EQ(engine->admission().load().requests, 0);
  EXPECT_EQ(engine->admission().load().bytes, 0);
}

// The clock stands still, so arrivals always count as frequent.
TEST_F(Engine, ALaneThatSpinsMissesNoJobWhetherItComesDuringTheSpinOrAfter) {
  Start({{.lanes = 2, .spin = std::chrono::microseconds(200)}});
  device_.ReleaseAll();
  for (int i = 0; i < 400; ++i) {
    std::this_thread::sleep_for(std::chrono::microseconds(i));
    ASSERT_EQ(Submit(std::to_string(i)).echo(), std::to_string(i));
  }
}

}  // namespace
}  // namespace primd::test
