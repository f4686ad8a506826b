// For clang-tidy alone. clang's CUDA prelude includes this header of cuRAND, which the project does
// not use. Its stand-in declares the intrinsics that the prelude lacks.
#pragma once

template <typename T>
__attribute__((device)) T __ldcs(const T* address);
template <typename T>
__attribute__((device)) void __stcs(T* address, T value);
