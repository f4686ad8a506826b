primd_layer(primd_cli_formats
  SOURCES archives.cc array_sink.cc cell_column.cc files.cc input.cc json.cc lines.cc npy.cc
          options.cc parquet.cc ranges_file.cc spool.cc text/cells.cc text/layout.cc text/records.cc
          text/text.cc
  PUBLIC primd_cli_print ICU::uc
  PRIVATE absl::str_format nlohmann_json::nlohmann_json ZLIB::ZLIB "${PRIMD_ZIP_LIBRARY}"
          ${CMAKE_DL_LIBS})
