// Arrays in files: .npy, or raw little-endian elements.
#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/files.h"
#include "primd/operations.h"

namespace primd::cli {

// Takes primd's names, such as i32, and NumPy's, such as int32. An empty name gives nothing.
absl::StatusOr<std::optional<ElementType>> ParseElementType(const char* flag,
                                                            const std::string& name);

// Raw bytes need `type`. A .npy file states its own.
absl::StatusOr<Reader> OpenArray(const std::string& path, std::optional<ElementType> type);

// Takes a result as it arrives, and passes it to a file, to standard output, or to both.
class ArraySink {
 public:
  // With a `path`, it writes .npy if the name ends so, and else raw bytes. Without, it prints the
  // elements: one a line or, with `json`, in the object that then also describes the result.
  ArraySink(std::string path, bool json);

  absl::Status Open();
  Writer writer();
  absl::Status Finish(const std::optional<Execution>& execution);

 private:
  absl::Status Begin(ElementType type, const Shape& shape);
  absl::Status Append(std::span<const std::byte> bytes);

  const std::string path_;
  const bool json_;
  OutputFile file_;
  ElementType type_ = ElementType::kU8;
  std::string json_head_;
  bool appended_ = false;
};

// Starts an error's message with the file that it is about.
absl::Status InFile(const std::string& path, const absl::Status& error);

}  // namespace primd::cli
