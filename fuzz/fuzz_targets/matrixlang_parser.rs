#![cfg_attr(fuzzing, no_main)]

matrixlang_fuzz::entry!(matrixlang_fuzz::MATRIXLANG_PARSER);
