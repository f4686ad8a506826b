primd_layer(primd_client_tables OBJECT
  SOURCES arrow_input.cc arrow_output.cc client_tables.cc column_bins.cc comparisons.cc
          label_encoder.cc labels.cc number_encoder.cc pieces.cc upload.cc
  PUBLIC primd_client_api)
