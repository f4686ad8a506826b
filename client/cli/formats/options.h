// What the user has said about an input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "primd/table.h"

namespace primd::cli {

enum class InputFormat : uint8_t { kAny, kNpy, kRaw, kText, kJson };

struct ReadOptions {
  enum class Wants : uint8_t {
    kArray,   // One column or, if they have no names, all of them as a matrix.
    kMatrix,  // All of them, even if they have names.
    kTable,
  };

  // Whether any of it makes sense for text alone. A decimal mark may be meant for another file.
  bool IsForText() const { return separator || first_line != 1 || last_line; }

  InputFormat format = InputFormat::kAny;
  std::optional<ElementType> type{};  // Raw bytes need one.
  Wants wants = Wants::kArray;
  std::vector<std::string> columns{};  // Names, or numbers from 1. For an array, at most one.
  std::vector<std::string> as_text{};  // Those whose cells are labels, whatever they look like.
  std::string encoding{};
  std::optional<char> separator{};
  std::optional<char> decimal{};
  size_t first_line = 1;
  std::optional<size_t> last_line{};
};

// Those of the names that are exactly `wanted` or, failing that, but for their letter case, their
// blanks and underscores, and the way that their accents are written.
std::vector<size_t> NamesLike(const std::string& wanted, std::span<const std::string> names);
// By its name, or its number from 1.
absl::StatusOr<size_t> FindColumn(const std::string& wanted, std::span<const std::string> names);
// Those that the options ask for. An array needs one, unless there is only one.
absl::StatusOr<std::vector<size_t>> ChooseColumns(const ReadOptions& options,
                                                  std::span<const std::string> names);

// A name or a cell, fit for a message.
std::string Quoted(std::string_view text);

}  // namespace primd::cli
