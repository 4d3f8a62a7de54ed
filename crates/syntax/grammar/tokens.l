// The tokens of both notations: a kind, the notations that have it, and its spellings.
// A spelling is 'literal text' or a /regular expression/ over bytes.
// The longest match wins, and the earlier line breaks a tie.

SPACE                 both        /\s+/
COMMENT               both        /\/\/[^\n]*/ /\/\*([^*]|\*+[^*\/])*\*+\//

BOOL                  both        'bool'
BREAK                 matrixlang  'break'
BUILTIN               both        'transpose'
BUILTIN               matrixlang  'identity' 'zeros' 'ones'
BUILTIN               bagl        'dot' 'reshape' 'exp' 'log' 'sqrt' 'relu' 'step'
CONST                 matrixlang  'const'
CONTINUE              matrixlang  'continue'
ELSE                  both        'else'
FALSE                 both        'false'
FLOAT                 bagl        'float'
FN                    both        'fn'
FOR                   matrixlang  'for'
IF                    both        'if'
IMPORT                matrixlang  'import'
IN                    both        'in'
INPUT                 matrixlang  'input'
INTEGER_TYPE          both        'int'
INTEGER_TYPE          matrixlang  'i8' 'i16' 'i32' 'i64' 'u8' 'u16' 'u32' 'u64'
IS                    matrixlang  'is'
LET                   both        'let'
LETREC                bagl        'letrec'
MATRIX                matrixlang  'matrix'
OUTPUT                matrixlang  'output'
PRINT                 matrixlang  'print'
RETURN                matrixlang  'return'
SCALAR                matrixlang  'scalar'
STRING                both        'string'
TENSOR                both        'tensor'
THEN                  both        'then'
TRUE                  both        'true'
VECTOR                matrixlang  'vector'
WHILE                 matrixlang  'while'

IDENTIFIER            both        /[A-Za-z_]\w*/
TYPE_VARIABLE         bagl        /'[A-Za-z_]\w*/
NUMBER                matrixlang  /(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?/
NUMBER                bagl        /\d+(\.\d+)?([eE][+-]?\d+)?/
// Without this, `0..n` would start with the number `0.`. The scanner gives the dots back.
RANGE_START           matrixlang  /\d+\.\./
STRING_LITERAL        both        /"([^"\\\r\n]|\\[^\r\n])*"/

PLUS                  both        '+'
MINUS                 both        '-'
STAR                  both        '*'
SLASH                 both        '/'
BACKSLASH             matrixlang  '\'
CARET                 matrixlang  '^'
LESS                  both        '<'
LESS_EQUAL            both        '<='
GREATER               both        '>'
GREATER_EQUAL         both        '>='
EQUAL                 both        '=='
NOT_EQUAL             both        '!='
DOT_PLUS              matrixlang  '.+'
DOT_MINUS             matrixlang  '.-'
DOT_STAR              matrixlang  '.*'
DOT_SLASH             matrixlang  './'
DOT_CARET             matrixlang  '.^'
DOT_LESS              matrixlang  '.<'
DOT_LESS_EQUAL        matrixlang  '.<='
DOT_GREATER           matrixlang  '.>'
DOT_GREATER_EQUAL     matrixlang  '.>='
DOT_EQUAL             matrixlang  '.=='
DOT_NOT_EQUAL         matrixlang  '.!='
AND                   both        '&&'
OR                    both        '||'
NOT                   both        '!'
PRIME                 matrixlang  '''
ASSIGN                both        '='
PLUS_ASSIGN           matrixlang  '+='
MINUS_ASSIGN          matrixlang  '-='
STAR_ASSIGN           matrixlang  '*='
SLASH_ASSIGN          matrixlang  '/='
ARROW                 both        '->'
FAT_ARROW             matrixlang  '=>'
DOT_DOT               matrixlang  '..'
COLON                 both        ':'
COMMA                 both        ','
SEMICOLON             both        ';'
LEFT_PAREN            both        '('
RIGHT_PAREN           both        ')'
LEFT_BRACKET          both        '['
RIGHT_BRACKET         both        ']'
LEFT_BRACE            matrixlang  '{'
RIGHT_BRACE           matrixlang  '}'

// Faults. The last rule matches any character, so the scanner always advances.
MALFORMED_NUMBER      matrixlang  /(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[A-Za-z_]\w*/
UNTERMINATED_COMMENT  both        /\/\*([^*]|\*+[^*\/])*\**/
UNTERMINATED_STRING   both        /"([^"\\\r\n]|\\[^\r\n])*\\?/
HASH_COMMENT          both        /#[^\r\n]*/
ILLEGAL               both        /[\x00-\x7f]|[\x80-\xff]+/
