#include "tests/support/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace primd::test {

long double Lowest(Type type) {
  return Visit(type, []<typename T>(T) -> long double { return std::numeric_limits<T>::lowest(); });
}

long double Highest(Type type) {
  return Visit(type, []<typename T>(T) -> long double { return std::numeric_limits<T>::max(); });
}

Numbers Decode(Type type, std::span<const std::byte> bytes) {
  Numbers numbers(bytes.size() / SizeOf(type));
  Visit(type, [&]<typename T>(T element) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      std::memcpy(&element, &bytes[i * sizeof(T)], sizeof(T));
      numbers[i] = element;
    }
  });
  return numbers;
}

Numbers Decode(Type type, const std::string& bytes) {
  return Decode(type, std::as_bytes(std::span(bytes)));
}

Numbers Decode(const plan::Operand& on_host) {
  return Decode(on_host->type, std::span(on_host->region.data, on_host->region.size));
}

std::string Encode(Type type, const Numbers& numbers) {
  std::string bytes(numbers.size() * SizeOf(type), '\0');
  Visit(type, [&]<typename T>(T) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      const auto element = static_cast<T>(numbers[i]);
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
  });
  return bytes;
}

plan::Operand MakeOperand(Type type, const Numbers& numbers, const char* field) {
  return MakeOperand(type, Encode(type, numbers), field);
}

plan::Operand MakeOperand(Type type, const std::string& bytes, const char* field) {
  const auto owned = std::make_shared<std::string>(bytes);
  plan::Operand operand = *plan::OperandFromBytes({field, type}, std::as_bytes(std::span(*owned)));
  operand->memory = owned;
  return operand;
}

uint64_t Between(Random& random, uint64_t least, uint64_t most) {
  return std::uniform_int_distribution(least, most)(random);
}

std::string RandomBytes(Random& random, size_t size) {
  std::string bytes(size, '\0');
  std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
  return bytes;
}

Numbers RandomNumbers(Random& random, Type type, size_t count) {
  if (IsInteger(type)) return Decode(type, RandomBytes(random, count * SizeOf(type)));
  Numbers numbers(count);
  for (long double& number : numbers) {
    const double fraction = std::uniform_real_distribution(-1.0, 1.0)(random);
    number = std::ldexp(fraction, static_cast<int>(Between(random, 0, 20)) - 10);
  }
  return Decode(type, Encode(type, numbers));
}

}  // namespace primd::test
