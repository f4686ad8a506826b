#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace primd {

// The W3C trace context that a header starts with, or nothing if it does not have that form.
inline std::string TraceparentIn(std::string_view header) {
  constexpr std::string_view kForm = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  const auto fits = [](char form, char given) {
    return form == '-' ? given == '-'
                       : (given >= '0' && given <= '9') || (given >= 'a' && given <= 'f');
  };
  const std::string_view start = header.substr(0, kForm.size());  // Later versions may add more.
  return std::ranges::equal(kForm, start, fits) ? std::string(start) : "";
}

}  // namespace primd
