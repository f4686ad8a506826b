#include "client/cli/formats/archives.h"

#include <zip.h>
#include <zlib.h>

#include <functional>
#include <utility>

#include "base/status_macros.h"
#include "client/cli/formats/npy.h"

namespace primd::cli {
namespace {

constexpr size_t kUnpackedBytes = 256 << 10;

// `read` gives 0 at the end, and less after an error.
absl::StatusOr<std::shared_ptr<const InputFile>> Unpacked(
    const std::function<int64_t(std::string&)>& read) {
  auto unpacked = std::make_shared<InputFile>();
  std::string piece(kUnpackedBytes, '\0');
  for (int64_t bytes = 0; (bytes = read(piece)) != 0;) {
    if (bytes < 0) return absl::InvalidArgumentError("it is damaged, or cut short");
    PRIMD_RETURN_IF_ERROR(unpacked->Append({piece.data(), static_cast<size_t>(bytes)}));
  }
  return unpacked;
}

template <typename T, auto kClose>
using Closing = std::unique_ptr<T, decltype([](T* opened) { kClose(opened); })>;

}  // namespace

absl::StatusOr<std::shared_ptr<const InputFile>> Gunzip(const InputFile& file) {
  const Closing<gzFile_s, gzclose> packed(gzopen(file.OwnPath().c_str(), "rb"));
  return Unpacked([&](std::string& piece) {
    const int bytes = gzread(packed.get(), piece.data(), piece.size());
    int error = Z_OK;
    gzerror(packed.get(), &error);  // It is only here that one cut short shows.
    return error == Z_OK ? bytes : -1;
  });
}

absl::StatusOr<Contents> ReadNpz(const InputFile& file, const ReadOptions& options) {
  zip_t* const archive = zip_open(file.OwnPath().c_str(), ZIP_RDONLY, nullptr);
  if (archive == nullptr)
    return absl::InvalidArgumentError("it is a zip archive that is damaged, or cut short");
  const Closing<zip_t, zip_discard> closing(archive);
  std::vector<std::string> names(zip_get_num_entries(archive, 0));
  for (size_t i = 0; i < names.size(); ++i) {
    const char* const name = zip_get_name(archive, i, 0);
    if (name == nullptr || !HasSuffix(name, ".npy"))
      return absl::InvalidArgumentError(
          "it is a zip archive or a spreadsheet, and no .npz; unpack it, or save it as CSV");
    names[i] = std::string_view(name).substr(0, std::string_view(name).rfind('.'));
  }
  if (names.empty()) return absl::InvalidArgumentError("it holds no arrays");
  PRIMD_ASSIGN_OR_RETURN(const std::vector<size_t> chosen, ChooseColumns(options, names));
  std::vector<NewColumn> columns;
  for (const size_t index : chosen) {
    const Closing<zip_file_t, zip_fclose> member(zip_fopen_index(archive, index, 0));
    PRIMD_ASSIGN_OR_RETURN(
        const auto npy, Unpacked([&](std::string& piece) {
          return member == nullptr ? -1 : zip_fread(member.get(), piece.data(), piece.size());
        }));
    absl::StatusOr<HostColumn> column = OpenNpy(BytesOf(npy));
    if (!column.ok()) return InFile(Quoted(names[index]), column.status());
    columns.push_back({names[index], *std::move(column)});
  }
  return Contents{std::move(columns)};
}

}  // namespace primd::cli
