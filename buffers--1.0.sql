\echo Use "CREATE EXTENSION buffers" to load this file. \quit
