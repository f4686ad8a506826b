#include "client/python/native/calls.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "client/python/native/gil.h"
#include "client/python/native/request.h"
#include "client/python/native/values.h"

namespace primd::python {
namespace {

// After it has started some calls, the starter lets more pile up for so long. To wake it, and to
// send a message, each cost more than a small call does.
constexpr std::chrono::microseconds kGatheringTime(200);

// A request's call, from its start to its result. It is made and destroyed with the GIL.
class Call {
 public:
  Call(nb::handle request, double seconds, const std::stop_source* stop, nb::tuple logs,
       nb::handle traceparent)
      : request_object_(nb::borrow(request)),
        request_(nb::cast<const Request&>(request)),
        logs_(std::move(logs)),
        on_close_(request_.connection().closing(), Stopper{this}),
        on_cancel_(stop == nullptr ? std::stop_token() : stop->get_token(), Stopper{this}) {
    options_.stop = stop_.get_token();
    if (!traceparent.is_none()) options_.traceparent = nb::str(traceparent).c_str();
    if (seconds < kLongestWaitSeconds) {
      options_.timeout = std::chrono::duration_cast<std::chrono::nanoseconds>(
          std::chrono::duration<double>(std::max(seconds, 0.0)));
    }
    if (logs_.empty()) return;
    options_.on_execution = [this](const Execution& execution) {
      const std::scoped_lock lock(mutex_);
      executions_.push_back(execution);
    };
  }

  // Signals' handlers and `progress` run on this thread meanwhile. What they raise ends the call.
  nb::object Wait(nb::handle progress) {
    std::optional<nb::python_error> raised;
    std::shared_ptr<const Client> client = request_.connection().client();
    {
      Unlocked unlocked;
      const auto in_python = [&](const auto& body) {
        unlocked.WithLock([&] {
          try {
            if (!raised) body();
          } catch (nb::python_error& error) {
            raised.emplace(std::move(error));
          }
        });
        if (raised) stop_.request_stop();
      };
      options_.on_wait = [&] {
        in_python([] {
          if (PyErr_CheckSignals() != 0) throw nb::python_error();
        });
      };
      if (!progress.is_none()) {
        options_.progress = [&](uint64_t done, uint64_t total) {
          in_python([&] { progress(done, total); });
        };
      }
      answer_ = request_.Wait(*client, options_);
      client.reset();
    }
    if (raised) throw std::move(*raised);  // NOLINT(*-throw-by-value-catch-by-reference)
    return Result();
  }

  // Without the GIL. `ended` runs exactly once, on any thread.
  void Start(const Client& client, const std::function<void()>& ended) {
    const Callback<Answer> done = [this, ended](absl::StatusOr<Answer> answer) {
      answer_ = std::move(answer);
      ended();
    };
    const CallOptions options = std::move(options_);  // This may be gone once the call has started.
    request_.Start(client, done, options);
  }

  const Request& request() const { return request_; }

  nb::object Result() {
    for (const Execution& execution : executions_) {
      const nb::object entry = ToPython(execution);
      for (const nb::handle log : logs_) log.attr("append")(entry);
    }
    if (!answer_.ok()) request_.connection().RaiseIfClosed();
    RaiseIfError(answer_.status());
    return request_.Result(*std::move(answer_));
  }

 private:
  struct Stopper {
    Call* call;
    void operator()() const { call->stop_.request_stop(); }
  };

  nb::object request_object_;
  const Request& request_;
  nb::tuple logs_;
  std::stop_source stop_;
  std::stop_callback<Stopper> on_close_;
  std::stop_callback<Stopper> on_cancel_;
  CallOptions options_;
  std::mutex mutex_;
  std::vector<Execution> executions_;
  absl::StatusOr<Answer> answer_;
};

// Starts calls on a thread of its own, so that they take none of Python's time, and keeps them once
// they have ended, for a Python thread to take.
class Inbox {
 public:
  bool Start(nb::handle task, nb::handle request, double seconds, const std::stop_source* stop,
             nb::tuple logs, nb::handle traceparent) {
    auto entry =
        std::make_unique<Entry>(task, request, seconds, stop, std::move(logs), traceparent);
    if (!entry->call.request().can_start()) return false;
    std::shared_ptr<const Client> client = entry->call.request().connection().client();
    const std::scoped_lock lock(outbox_->mutex);
    if (!outbox_->has_starter) std::thread(KeepStarting, outbox_, queue_).detach();
    ++queue_->unended;
    outbox_->has_starter = true;
    ++outbox_->unstarted;
    outbox_->waiting.emplace_back(std::move(client), entry.release());
    outbox_->changed.notify_one();
    return true;
  }

  // Waits until all that was given has been started, and so no longer holds its client.
  void Flush() {
    const Unlocked unlocked;
    std::unique_lock lock(outbox_->mutex);
    outbox_->emptied.wait(lock, [this] { return outbox_->unstarted == 0; });
  }

  // Waits for some tasks, and gives each with its result or its exception. After Close, it gives
  // none once all have been taken.
  nb::list Take() {
    std::vector<std::unique_ptr<Entry>> ended;
    {
      const Unlocked unlocked;
      std::unique_lock lock(queue_->mutex);
      queue_->changed.wait(
          lock, [&] { return !queue_->ended.empty() || (queue_->closed && queue_->unended == 0); });
      ended.swap(queue_->ended);
    }
    nb::list outcomes;
    for (const std::unique_ptr<Entry>& entry : ended) {
      try {
        outcomes.append(nb::make_tuple(entry->task, entry->call.Result()));
      } catch (const nb::python_error& error) {
        outcomes.append(nb::make_tuple(entry->task, error.value()));
      }
    }
    return outcomes;
  }

  void Close() {
    const std::scoped_lock lock(queue_->mutex);
    queue_->closed = true;
    queue_->changed.notify_one();
  }

 private:
  struct Entry {
    explicit Entry(nb::handle its_task, auto&&... arguments)
        : task(nb::borrow(its_task)), call(std::forward<decltype(arguments)>(arguments)...) {}

    nb::object task;
    Call call;
  };
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<std::unique_ptr<Entry>> ended;
    // Closing the connection stops these, but does not wait for them while a thread is in a call.
    std::atomic<size_t> unended = 0;
    bool closed = false;
  };
  struct Outbox {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<std::pair<std::shared_ptr<const Client>, Entry*>> waiting;
    size_t unstarted = 0;
    std::condition_variable emptied;
    bool has_starter = false;
  };

  // It ends after a second without work.
  static void KeepStarting(const std::shared_ptr<Outbox>& outbox,
                           const std::shared_ptr<Queue>& queue) {
    std::unique_lock lock(outbox->mutex);
    const auto has_work = [&] { return !outbox->waiting.empty(); };
    while (outbox->changed.wait_for(lock, std::chrono::seconds(1), has_work)) {
      auto starting = std::exchange(outbox->waiting, {});
      lock.unlock();
      for (const auto& [client, entry] : starting) {
        entry->call.Start(*client, [queue, ended = entry] {
          const std::scoped_lock taking(queue->mutex);
          queue->ended.emplace_back(ended);
          --queue->unended;
          queue->changed.notify_one();
        });
      }
      const size_t started = std::exchange(starting, {}).size();
      lock.lock();
      outbox->unstarted -= started;
      outbox->emptied.notify_all();
      lock.unlock();
      std::this_thread::sleep_for(kGatheringTime);
      lock.lock();
    }
    outbox->has_starter = false;
  }

  // Shared, because the taker may wake and drop the inbox while a callback still holds the mutex.
  const std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  const std::shared_ptr<Outbox> outbox_ = std::make_shared<Outbox>();
};

}  // namespace

void BindCalls(nb::module_& module) {
  using nb::literals::operator""_a;
  nb::class_<std::stop_source>(module, "Stop")
      .def(nb::init<>())
      .def("request", [](std::stop_source& stop) { stop.request_stop(); });

  nb::class_<Request>(module, "Request", nb::is_generic())
      .def_prop_ro("timeout", [](const Request& request) { return request.connection().timeout(); })
      .def(
          "wait",
          [](nb::handle request, double seconds, const std::stop_source* stop, nb::tuple logs,
             nb::handle traceparent, nb::handle progress) {
            return Call(request, seconds, stop, std::move(logs), traceparent).Wait(progress);
          },
          "seconds"_a, "stop"_a.none(), "logs"_a, "traceparent"_a.none(), "progress"_a.none());

  nb::class_<Inbox>(module, "Inbox", nb::is_generic())
      .def(nb::init<>())
      .def("start", &Inbox::Start, "task"_a, "request"_a, "seconds"_a, "stop"_a.none(), "logs"_a,
           "traceparent"_a.none())
      .def("flush", &Inbox::Flush)
      .def("take", &Inbox::Take)
      .def("close", &Inbox::Close);
}

}  // namespace primd::python
