// primctl's readers of files. An input is a file, which is read in each way that flags can ask for.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/check.h"
#include "base/descriptor.h"
#include "client/cli/formats/input.h"
#include "client/cli/formats/ranges_file.h"

namespace primd::test {
namespace {

void ReadAsArray(const std::string& path, size_t file_bytes, const cli::ReadOptions& options) {
  const absl::StatusOr<cli::Contents> contents = cli::OpenFile(path, options);
  PRIMD_CHECK(contents.ok() || !contents.status().message().empty());
  const Reader* const array = contents.ok() ? cli::PlainArrayIn(*contents) : nullptr;
  if (array == nullptr) return;
  // No header can make it allocate more than the file's bytes could unpack to.
  constexpr uint64_t kMostDeflation = 1032;
  PRIMD_CHECK(CountOf(array->shape) <= (file_bytes + 1) * kMostDeflation);
  std::vector<std::byte> whole(CountOf(array->shape) * SizeOf(array->type));
  PRIMD_CHECK(array->read(0, whole).ok());
  const size_t half = CountOf(array->shape) / 2 * SizeOf(array->type);
  std::vector<std::byte> rest(whole.size() - half);
  PRIMD_CHECK(array->read(half, rest).ok() &&
              std::ranges::equal(rest, std::span(whole).subspan(half)));
}

// They follow from the contents, so that a seed is a plain file.
cli::ReadOptions OptionsFor(std::span<const uint8_t> contents) {
  uint64_t choices = std::accumulate(contents.begin(), contents.end(), uint64_t{0},
                                     [](uint64_t hash, uint8_t byte) { return hash * 31 + byte; });
  const auto choose = [&choices](uint64_t ways) {
    return std::exchange(choices, choices / ways) % ways;
  };
  cli::ReadOptions options{.format = static_cast<cli::InputFormat>(choose(5))};
  if (choose(2) == 0) options.type = kElementTypes[choose(kElementTypes.size())];
  if (options.format != cli::InputFormat::kText) return options;
  options.wants = static_cast<cli::ReadOptions::Wants>(choose(3));
  if (choose(2) == 0) options.columns = {std::array{"1", "2", "a"}[choose(3)]};
  if (choose(3) == 0) options.separator = ",;\t| "[choose(5)];
  if (choose(3) == 0) options.decimal = ".,"[choose(2)];
  if (choose(3) == 0) options.first_line = 1 + choose(3);
  if (choose(3) == 0) options.last_line = options.first_line + choose(4);
  return options;
}

}  // namespace
}  // namespace primd::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const primd::Descriptor file(memfd_create("fuzz", 0));
  PRIMD_CHECK(std::cmp_equal(write(file.get(), data, size), size));
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  primd::test::ReadAsArray(path, size, {});
  primd::test::ReadAsArray(path, size, primd::test::OptionsFor({data, size}));
  if (const auto ranges = primd::cli::ReadRangeTable(path); ranges.ok())
    PRIMD_CHECK(ranges->sizes.size() == ranges->source_offsets.size());
  return 0;
}
