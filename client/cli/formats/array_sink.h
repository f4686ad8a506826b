// Where a command's result goes: to a file, or to standard output.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/formats/files.h"
#include "client/cli/print/elements.h"

namespace primd::cli {

enum class OutputFormat : uint8_t { kLines, kRaw, kNpy, kCsv, kTsv, kJson };

// By the name that a flag or a file's suffix gives it.
const std::map<std::string, OutputFormat>& OutputFormats();

struct OutputOptions {
  std::string path{};  // Empty or "-" for standard output.
  std::optional<OutputFormat> format{};
  bool json = false;  // Standard output is to have JSON: the result, or else a description of it.

  bool ToStandardOutput() const { return path.empty() || path == "-"; }
  absl::StatusOr<OutputFormat> Format() const;
};

// For all formats but raw bytes and .npy.
Style StyleOf(OutputFormat format);

// Takes an array as it arrives.
class ArraySink {
 public:
  // Gives the text of elements that have a logical type.
  using Decoder = std::function<absl::StatusOr<Elements>(const HostArray& some, Style style)>;

  explicit ArraySink(OutputOptions options, Decoder decoder = nullptr);

  absl::Status Open();
  Writer writer();
  // `members` go at the end of the JSON, each after a comma.
  absl::Status Finish(const std::string& members = "");
  // Until then, any file of that name stays as it was.
  absl::Status Commit() { return file_.Commit(); }

 private:
  absl::Status Begin(ElementType type, const Shape& shape);
  absl::Status Append(std::span<const std::byte> bytes);

  const OutputOptions options_;
  const Decoder decoder_;
  OutputFormat format_ = OutputFormat::kLines;
  OutputFile file_;
  ElementType type_ = ElementType::kU8;
  std::string json_head_;
  uint64_t row_length_ = 1;
  uint64_t appended_ = 0;  // Elements.
};

}  // namespace primd::cli
