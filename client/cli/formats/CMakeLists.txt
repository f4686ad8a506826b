primd_layer(primd_cli_formats
  SOURCES archives.cc array_sink.cc cell_column.cc files.cc input.cc json.cc lines.cc npy.cc
          options.cc parquet.cc ranges_file.cc spool.cc text/cells.cc text/layout.cc text/records.cc
          text/text.cc
  PUBLIC primd_cli_print ICU::uc
  PRIVATE absl::hash absl::str_format nlohmann_json::nlohmann_json ZLIB::ZLIB "${PRIMD_ZIP_LIBRARY}"
          ${CMAKE_DL_LIBS})

# It is loaded only for Parquet, so ldd does not list it. Packages find it by this link.
find_library(PRIMD_DUCKDB duckdb)
if(PRIMD_DUCKDB)
  file(CREATE_LINK "${PRIMD_DUCKDB}" "${CMAKE_BINARY_DIR}/libduckdb.so" SYMBOLIC)
endif()
