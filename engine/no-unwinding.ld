/* The engine aborts on a panic, so nothing reads these tables. They would be a tenth of every package. */
SECTIONS { /DISCARD/ : { *(.eh_frame .eh_frame_hdr .gcc_except_table*) } } INSERT AFTER .text;
