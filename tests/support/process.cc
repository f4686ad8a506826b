#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <regex>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/check.h"

namespace primd::test {
namespace {

Words DaemonCommand(const Words& flags, const char* program) {
  // As variables, so that a test's own flags override them.
  Words command = {"env",
                   "PRIMD_LISTEN=127.0.0.1:0",
                   "PRIMD_METRICS_LISTEN=127.0.0.1:0",
                   "PRIMD_GRACE_SECONDS=0",
                   "PRIMD_STATE_DIR=none",
                   ProgramFolder() / program};
  command.insert(command.end(), flags.begin(), flags.end());
  return command;
}

}  // namespace

std::filesystem::path ProgramFolder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

std::filesystem::path ProjectFile(const std::string& relative_path) {
  std::filesystem::path root = ProgramFolder();
  while (!exists(root / relative_path) && root.has_relative_path()) root = root.parent_path();
  if (!exists(root / relative_path)) throw std::runtime_error("cannot find " + relative_path);
  return root / relative_path;
}

Process::Process(const Words& command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  PRIMD_CHECK(pipe2(ends.data(), O_CLOEXEC) == 0);
  id_ = fork();
  PRIMD_CHECK(id_ >= 0);
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  close(ends[1]);
  pipe_ = ends[0];
}

Process::~Process() {
  if (id_ != 0) {
    Signal(SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  close(pipe_);
}

bool Process::ReadMore() {
  std::array<char, 1 << 12> chunk{};
  const ssize_t bytes = read(pipe_, chunk.data(), chunk.size());
  if (bytes > 0) output_.append(chunk.data(), bytes);
  return bytes > 0;
}

Words Process::AwaitLine(const std::string& pattern) {
  const std::regex expression(pattern + "\n");
  std::smatch match;
  while (!std::regex_search(output_, match, expression)) {
    if (!ReadMore()) throw std::runtime_error("ended without '" + pattern + "':\n" + output_);
  }
  return {match.begin() + 1, match.end()};
}

void Process::Signal(int signal) const {
  PRIMD_CHECK(id_ != 0);
  kill(id_, signal);
  // Its threads stop one by one. If it has exited instead, that is left for Wait to find.
  if (siginfo_t state{}; signal == SIGSTOP)
    waitid(P_PID, id_, &state, WSTOPPED | WEXITED | WNOWAIT);
}

Exit Process::Wait() {
  PRIMD_CHECK(id_ != 0);
  while (ReadMore()) {
  }
  int status = 0;
  rusage usage{};
  wait4(id_, &status, 0, &usage);
  id_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output_,
          static_cast<uint64_t>(usage.ru_maxrss) << 10};
}

uint64_t Process::StatusBytes(const std::string& label) const {
  std::ifstream status(absl::StrCat("/proc/", id_, "/status"));
  for (std::string word; status >> word;) {
    if (uint64_t kibibytes = 0; word == label && status >> kibibytes) return kibibytes << 10;
  }
  throw std::runtime_error("the process has no " + label);
}

double Process::CpuSeconds() const {
  constexpr int kFieldsBefore = 13;
  std::ifstream stat(absl::StrCat("/proc/", id_, "/stat"));
  std::string skipped;
  for (int i = 0; i < kFieldsBefore; ++i) stat >> skipped;
  double user_ticks = 0;
  double system_ticks = 0;
  if (!(stat >> user_ticks >> system_ticks)) throw std::runtime_error("the process has no times");
  return (user_ticks + system_ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

void Process::CapMemory(uint64_t more_bytes) const {
  const uint64_t most = StatusBytes("VmData:") + more_bytes;
  const rlimit cap{most, most};
  PRIMD_CHECK(prlimit(id_, RLIMIT_DATA, &cap, nullptr) == 0);
}

size_t Process::OpenDescriptors() const {
  return std::distance(std::filesystem::directory_iterator(absl::StrCat("/proc/", id_, "/fd")), {});
}

Exit Shell(const std::string& script) {
  return Process({"bash", "-o", "pipefail", "-c", "PATH=$0:$PATH; " + script, ProgramFolder()})
      .Wait();
}

Daemon::Daemon(const Words& flags, const char* program)
    : Process(DaemonCommand(flags, program)),
      addresses_(AwaitLine(R"(serving gRPC on (\S+) and metrics on ([^\s"]+).*)")) {}

std::string Daemon::Scrape() const {
  return Shell(absl::StrCat("exec 3<>/dev/tcp/",
                            absl::StrReplaceAll(metrics_address(), {{":", "/"}}),
                            R"(; printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3; cat <&3)"))
      .output;
}

double Daemon::Metric(const std::string& series) const {
  const std::string text = Scrape();
  const size_t at = text.find("\n" + series + " ");
  if (at == std::string::npos) throw std::runtime_error("no " + series + " in:\n" + text);
  return std::stod(text.substr(at + series.size() + 2));
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "primd-XXXXXX";
  PRIMD_CHECK(mkdtemp(pattern.data()) != nullptr);
  folder_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string TemporaryFolder::Write(const std::string& name, const std::string& contents) const {
  std::ofstream(folder_ / ".draft", std::ios::binary) << contents;
  std::filesystem::rename(folder_ / ".draft", folder_ / name);
  return folder_ / name;
}

Words SharingDaemon::WithSocket(Words flags, const std::filesystem::path& folder) {
  flags.insert(flags.end(), {"--shm-socket", folder / "socket"});
  return flags;
}

}  // namespace primd::test
