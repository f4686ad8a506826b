#include "server/daemon/log.h"

#include <grpc/support/log.h>
#include <grpcpp/version_info.h>
#include <spdlog/async.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "base/text.h"

#define PRIMD_GRPC_LOGS_THROUGH_ABSEIL (GRPC_CPP_VERSION_MINOR >= 65)
#if PRIMD_GRPC_LOGS_THROUGH_ABSEIL
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink_registry.h"
#else
#include <google/protobuf/stubs/logging.h>
#endif

namespace primd::daemon {
namespace {

// Callers can make the libraries log, as with a bad handshake, and must not fill the disk so.
constexpr int kLibraryLinesPerMinute = 60;
constexpr size_t kMostWaitingLines = 4096;  // Beyond that the oldest are dropped.
constexpr std::chrono::seconds kLongestFlush(2);

using Clock = std::chrono::steady_clock;

// It is never destroyed, since gRPC's threads may log while the process exits.
const std::shared_ptr<spdlog::details::thread_pool>& Writer() {
  static const auto& writer =
      *new auto(std::make_shared<spdlog::details::thread_pool>(kMostWaitingLines, 1));
  return writer;
}

class EscapedMessage final : public spdlog::custom_flag_formatter {
 public:
  explicit EscapedMessage(LogFormat format) : format_(format) {}

  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    const std::string_view text(message.payload.data(), message.payload.size());
    const std::string escaped = format_ == LogFormat::kJson ? JsonString(text) : Printable(text);
    line.append(escaped.data(), escaped.data() + escaped.size());
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<EscapedMessage>(format_);
  }

 private:
  const LogFormat format_;
};

void Relay(bool is_trouble, std::string_view message) {
  static std::mutex mutex;
  static Clock::time_point minute_ends;
  static int lines = 0;
  static const auto& logger = *new auto(spdlog::default_logger());  // As for Writer.

  const std::scoped_lock lock(mutex);
  if (Clock::now() >= minute_ends) {
    minute_ends = Clock::now() + std::chrono::minutes(1);
    lines = 0;
  }
  if (lines == kLibraryLinesPerMinute) return;
  logger->log(is_trouble ? spdlog::level::warn : spdlog::level::info, "gRPC: {}", message);
  if (++lines == kLibraryLinesPerMinute)
    logger->warn("gRPC's lines are dropped for up to a minute");
}

#if PRIMD_GRPC_LOGS_THROUGH_ABSEIL
void RelayLibraries() {
  class Sink final : public absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      Relay(entry.log_severity() != absl::LogSeverity::kInfo, entry.text_message());
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new Sink);  // For as long as the process lives.
}
#else
void RelayLibraries() {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Relay(entry->severity == GPR_LOG_SEVERITY_ERROR, entry->message);
  });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char*, int, const std::string& message) {
        Relay(level != google::protobuf::LOGLEVEL_INFO, message);
      });
}
#endif

}  // namespace

void StartLogging(LogFormat format) {
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<EscapedMessage>('*', format)
      .set_pattern(format == LogFormat::kJson
                       ? R"({"time": "%Y-%m-%dT%H:%M:%S.%eZ", "level": "%l", "message": %*})"
                       : "%Y-%m-%dT%H:%M:%S.%eZ %l %*");
  spdlog::set_default_logger(std::make_shared<spdlog::async_logger>(
      "primd", std::make_shared<spdlog::sinks::stderr_sink_mt>(), Writer(),
      spdlog::async_overflow_policy::overrun_oldest));
  spdlog::set_formatter(std::move(formatter));
  RelayLibraries();
}

bool FlushLog() {
  spdlog::default_logger()->flush();  // It leaves the queue once all before it are written.
  for (const Clock::time_point end = Clock::now() + kLongestFlush; Writer()->queue_size() != 0;) {
    if (Clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace primd::daemon
