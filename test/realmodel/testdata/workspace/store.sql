CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, city TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total INTEGER, status TEXT);
INSERT INTO customers VALUES (1, 'Ingrid', 'Oslo'), (2, 'Mateo', 'Lima'), (3, '李华', '成都'), (4, 'Priya', 'Oslo');
INSERT INTO orders VALUES (11, 1, 120, 'shipped'), (12, 2, 340, 'pending'), (13, 2, 415, 'shipped'), (14, 3, 600, 'pending');
