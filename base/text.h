// Text from outside, made safe to show.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace primd {

// UTF-8 that stays on one line and cannot steer a terminal. Control characters, marks that reorder
// text, and bytes that are not UTF-8 appear as \xNN.
std::string Printable(std::string_view text);

// The start of the text, printable and in single quotes.
std::string Quoted(std::string_view text, size_t most_bytes = 255);

bool IsUtf8(std::string_view text);

// A JSON string with the same characters. Bytes that are not UTF-8 become U+FFFD.
std::string JsonString(std::string_view text);

}  // namespace primd
