// What a reader makes of a file.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "primd/table.h"

namespace primd::cli {

struct Contents {
  // Columns, of which an array is the only one and may have any shape, or else a stream of them.
  std::variant<std::vector<NewColumn>, Owned<ArrowArrayStream>> data;
  std::vector<std::string> notes{};  // What the user should know about how it was read.
};

// Of the values of such a column, which are always a Reader.
inline Operand Reshaped(const Operand& values, Shape shape) {
  return Reader{values.reader()->type, std::move(shape), values.reader()->read};
}

}  // namespace primd::cli
