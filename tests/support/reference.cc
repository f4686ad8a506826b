#include "tests/support/reference.h"

#include <algorithm>

namespace primd::test {

std::string ReferenceMemcpy(const std::string& source, const std::vector<Copy>& copies,
                            std::string destination) {
  for (const Copy& copy : copies) {
    for (uint64_t i = 0; i < copy.size; ++i) destination.at(copy.to + i) = source.at(copy.from + i);
  }
  return destination;
}

Numbers Column(const std::vector<Copy>& copies, uint64_t Copy::* member) {
  Numbers column;
  for (const Copy& copy : copies) column.push_back(copy.*member);
  return column;
}

testing::AssertionResult SameBytes(const std::string& actual, const std::string& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << actual.size() << " bytes differ from the expected " << expected.size() << " at "
         << std::ranges::mismatch(actual, expected).in1 - actual.begin();
}

}  // namespace primd::test
